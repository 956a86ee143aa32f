import { create, toJsonString } from "@bufbuild/protobuf";
import { type GetGraphResponse, GetGraphResponseSchema } from "../../gen/regraft/v1/graph_pb.ts";
import { refuseFile } from "../../model/errors.ts";
import { usageError } from "../exit.ts";
import { namesFile } from "../files.ts";
import { graphMermaid, graphText } from "../format/graph.ts";
import type { Invocation } from "../invocation.ts";
import { allPages } from "../replies.ts";
import { type Session, withSession } from "../session.ts";
import { withWorkflow } from "../workflow-name.ts";

const isRunId = (name: string): boolean => /^wf_[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i.test(name);

async function graphOfFile(invocation: Invocation, file: string): Promise<GetGraphResponse> {
  const { checkFile } = await import("../check.ts");
  const { workflow, problems = [] } = (await checkFile(invocation, file)) ?? {};
  if (!workflow) {
    throw problems.length > 0
      ? refuseFile("invalid_workflow", problems)
      : usageError(`${file} is a plugin, which has no graph`);
  }
  const nodes = workflow.steps.map(({ id, name, target, dependsOn, gates, when }) => ({
    id,
    name,
    kind: target.kind,
    target: target.name,
    dependsOn: dependsOn.map((edge) => ({ step: edge.step, when: edge.when?.source ?? edge.branch?.toString() })),
    gated: gates.length > 0,
    when: when?.source,
  }));
  return create(GetGraphResponseSchema, { nodes });
}

async function fetchGraph(
  session: Session,
  of: { runId: string; scope?: string } | { workflow: string },
): Promise<GetGraphResponse> {
  let version = 0;
  const nodes = await allPages(async (pageToken) => {
    const page = await session.call((client) => client.graphs.getGraph({ ...of, pageToken }));
    version = page.version;
    return [page.nodes, page.nextPageToken];
  });
  return create(GetGraphResponseSchema, { version, nodes });
}

export async function graph(
  invocation: Invocation,
  name: string,
  { format, scope }: { format: string; scope?: string },
): Promise<void> {
  if (scope !== undefined && !isRunId(name)) throw usageError(`--scope is for a run, and "${name}" is no run's id`);
  const found = namesFile(name)
    ? await graphOfFile(invocation, name)
    : await withSession(invocation, (session) =>
        isRunId(name)
          ? fetchGraph(session, { runId: name, scope })
          : withWorkflow(session, name, (workflow) => fetchGraph(session, { workflow })),
      );
  const draw = format === "mermaid" ? graphMermaid : graphText;
  await invocation.io.print(invocation.json ? toJsonString(GetGraphResponseSchema, found) : draw(found.nodes));
}

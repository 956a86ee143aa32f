import { MutateGraphResponseSchema } from "../../gen/regraft/v1/graph_pb.ts";
import { readSource } from "../files.ts";
import { actAndCarryOn } from "../follow/outcome.ts";
import type { Invocation } from "../invocation.ts";
import { confirm } from "../replies.ts";
import { withSession } from "../session.ts";

export async function mutate(invocation: Invocation, runId: string, options: { file: string }): Promise<number> {
  const { file, text } = await readSource(invocation.io, options.file);
  return withSession(invocation, (session) =>
    actAndCarryOn(session, runId, async () => {
      const reply = await session.callOnce((client) =>
        client.graphs.mutateGraph({ runId, source: { file, form: { case: "text", value: text } } }),
      );
      const outcome = reply.queued
        ? "The change is queued, and applies when the next step ends."
        : `The change is applied: the graph is at version ${reply.version}.`;
      await confirm(session, MutateGraphResponseSchema, reply, outcome);
    }),
  );
}

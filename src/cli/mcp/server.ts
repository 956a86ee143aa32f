import { randomUUID } from "node:crypto";
import {
  type CallToolRequestParams,
  type CallToolResult,
  ProtocolError,
  ProtocolErrorCode,
  SdkError,
  Server,
  type ServerContext,
} from "@modelcontextprotocol/server";
import { messageOf } from "../../model/errors.ts";
import { installedVersion } from "../../model/installation.ts";
import { didYouMean } from "../../model/suggest.ts";
import { noteProblems, reloadCatalog } from "../catalog-problems.ts";
import { runOf } from "../replies.ts";
import type { Session } from "../session.ts";
import { listWorkflows } from "../workflow-name.ts";
import { type Tell, withProgress } from "./progress.ts";
import { resultOf, toolError } from "./result.ts";
import type { SharedSession } from "./shared-session.ts";
import { toolOf, waitTool, type WorkflowTool } from "./tools.ts";

type Request = ServerContext["mcpReq"];

const ignore = (): void => {};

async function toolsOf(session: Session): Promise<WorkflowTool[]> {
  noteProblems(session.io, await reloadCatalog(session));
  return (await listWorkflows(session)).workflows.map(toolOf);
}

async function follow(session: Session, runId: string, { _meta, notify }: Request): Promise<CallToolResult> {
  const waiting = session.call((client) => client.runs.waitRun({ runId, orAttention: true })).then(runOf);
  const progressToken = _meta?.progressToken;
  if (progressToken === undefined) return resultOf(session, await waiting);
  const tell: Tell = (progress, message) =>
    void notify({ method: "notifications/progress", params: { progressToken, progress, message } }).catch(ignore);
  return resultOf(session, await withProgress(session, runId, tell, waiting));
}

async function call(session: Session, params: CallToolRequestParams, request: Request): Promise<CallToolResult> {
  const { name, arguments: given = {} } = params;
  if (name === waitTool.name) {
    return typeof given.run_id === "string" ? follow(session, given.run_id, request) : toolError("run_id must be text");
  }
  const tools = await toolsOf(session);
  const found = tools.find(({ tool }) => tool.name === name);
  if (!found) {
    const names = tools.map(({ tool }) => tool.name);
    throw new ProtocolError(ProtocolErrorCode.InvalidParams, `there is no tool "${name}"${didYouMean(name, names)}`);
  }
  const { signal } = request;
  signal.throwIfAborted();
  // With a key the start can be repeated when its reply is lost.
  const idempotencyKey = `mcp-${randomUUID()}`;
  const start = { workflow: found.workflow, inputJson: found.inputOf(given), labels: { via: "mcp" }, idempotencyKey };
  const { id: runId } = runOf(await session.call((client) => client.runs.startRun(start)));
  function cancel(): void {
    // The library aborts with an error of its own when the client has gone, and a run outlives its client.
    if (signal.reason instanceof SdkError) return;
    session
      .call((client) => client.runs.cancelRun({ runId, reason: "the MCP client cancelled its call" }))
      .catch(ignore);
  }
  if (signal.aborted) cancel();
  else signal.addEventListener("abort", cancel);
  return follow(session, runId, request).finally(() => signal.removeEventListener("abort", cancel));
}

/** Lasts as long as the daemon does. With none, nothing watches the files. */
async function watchCatalog(session: Session, changed: () => void): Promise<void> {
  if (!session.hasDaemon()) return;
  await session.callOnce(async (client) => {
    for await (const { event } of client.events.streamEvents({ types: ["catalog.*"], liveOnly: true })) {
      if (event) changed();
    }
  });
}

/** Offers a project's workflows as tools. */
export function createServer(sessions: SharedSession): Server {
  const server = new Server(
    { name: "regraft", version: installedVersion() },
    {
      capabilities: { tools: { listChanged: true } },
      debouncedNotificationMethods: ["notifications/tools/list_changed"],
    },
  );
  const changed = (): void => void server.sendToolListChanged().catch(ignore);
  let watching: Promise<void> | undefined;

  function use<T>(work: (session: Session) => Promise<T>): Promise<T> {
    watching ??= sessions
      .use((session) => watchCatalog(session, changed))
      .catch(ignore)
      .finally(() => (watching = undefined));
    return sessions.use(work);
  }

  server.setRequestHandler("tools/list", async () => ({
    tools: [...(await use(toolsOf)).map(({ tool }) => tool), waitTool],
  }));
  server.setRequestHandler("tools/call", ({ params }, { mcpReq }) =>
    use((session) =>
      call(session, params, mcpReq).catch((error: unknown) => {
        // A model can mend a refused input only if it is shown the refusal.
        if (error instanceof ProtocolError) throw error;
        return toolError(messageOf(error));
      }),
    ),
  );
  return server;
}

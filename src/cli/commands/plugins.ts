import { ForgetToolResponseSchema, ListPluginsResponseSchema, type Worker } from "../../gen/regraft/v1/plugin_pb.ts";
import { noteProblems, reloadCatalog } from "../catalog-problems.ts";
import { clip, count } from "../format/text.ts";
import { confirm, printJson, printTable } from "../replies.ts";
import type { Session } from "../session.ts";

function servedBy(tool: string, workers: readonly Worker[]): string {
  const { length } = workers.filter(({ connected, tools }) => connected && tools.includes(tool));
  return length === 0 ? "(workers away)" : `(${count(length, "worker")})`;
}

export async function list(session: Session): Promise<void> {
  await reloadCatalog(session);
  const reply = await session.call((client) => client.plugins.listPlugins({}));
  if (session.json) return printJson(session, ListPluginsResponseSchema, reply);
  const rows = reply.plugins.flatMap(({ file, offers }) =>
    offers.map(({ kind, name, description, remote }) => [
      name,
      kind,
      remote ? servedBy(name, reply.workers) : file || "(bundled)",
      clip(description, 80),
    ]),
  );
  await printTable(session, ["NAME", "KIND", "PLUGIN", "DESCRIPTION"], rows, "No plugin is loaded.");
  const workers = reply.workers.map(({ name, token, connected, calls, capacity, tools }) => {
    return [name, token, connected ? "connected" : "away", `${calls}/${capacity}`, clip(tools.join(", "), 80)];
  });
  if (workers.length > 0) {
    await session.io.print("");
    await printTable(session, ["WORKER", "TOKEN", "STATE", "CALLS", "TOOLS"], workers, "");
  }
  noteProblems(session.io, reply.problems);
}

export async function forget(session: Session, name: string): Promise<void> {
  const reply = await session.call((client) => client.plugins.forgetTool({ name }));
  await confirm(session, ForgetToolResponseSchema, reply, `Forgot the remote tool "${name}".`);
}

import { ListPluginsResponseSchema } from "../../gen/regraft/v1/plugin_pb.ts";
import { noteProblems, reloadCatalog } from "../catalog-problems.ts";
import { clip } from "../format/text.ts";
import { printJson, printTable } from "../replies.ts";
import type { Session } from "../session.ts";

export async function list(session: Session): Promise<void> {
  await reloadCatalog(session);
  const reply = await session.call((client) => client.plugins.listPlugins({}));
  if (session.json) return printJson(session, ListPluginsResponseSchema, reply);
  const rows = reply.plugins.flatMap(({ file, offers }) =>
    offers.map(({ kind, name, description }) => [name, kind, file || "(bundled)", clip(description, 80)]),
  );
  await printTable(session, ["NAME", "KIND", "PLUGIN", "DESCRIPTION"], rows, "No plugin is loaded.");
  noteProblems(session.io, reply.problems);
}

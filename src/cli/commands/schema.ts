import fs from "node:fs";
import path from "node:path";
import { fileSchemas } from "../../daemon/schemas/index.ts";
import { usageError } from "../exit.ts";
import type { Invocation } from "../invocation.ts";

type Kind = keyof typeof fileSchemas;

const folder = ".schemas";
const fileOf = (kind: string): string => `${folder}/${kind}.json`;

/** Tells VS Code, and the YAML language server in it, which files each schema is for. */
export const editorSettings = {
  "yaml.schemas": {
    [`./${fileOf("workflow")}`]: ["/workflows/**/*.yaml", "/workflows/**/*.yml"],
    [`./${fileOf("agent")}`]: ["*.agent.yaml", "*.agent.yml"],
    [`./${fileOf("mcp")}`]: ["*.mcp.yaml", "*.mcp.yml"],
    [`./${fileOf("config")}`]: ["regraft.yaml"],
  },
  "json.schemas": [{ url: `./${fileOf("workflow")}`, fileMatch: ["workflows/**/*.json"] }],
};

/** They are made by the release that is installed, so they are always replaced. */
export function writeSchemas(dir: string): string {
  fs.mkdirSync(path.join(dir, folder), { recursive: true });
  for (const [kind, content] of Object.entries(fileSchemas))
    fs.writeFileSync(path.join(dir, fileOf(kind)), `${JSON.stringify(content, null, 2)}\n`);
  return `${folder}/`;
}

export async function schema({ io, dir }: Invocation, kind: Kind | undefined, { write = false }): Promise<void> {
  if (!write) return io.print(JSON.stringify(fileSchemas[kind ?? "workflow"], null, 2));
  if (kind) throw usageError(`--write writes every schema; leave out "${kind}"`);
  io.note(`wrote ${writeSchemas(dir)}`);
}

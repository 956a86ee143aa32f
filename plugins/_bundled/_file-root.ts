import fs from "node:fs/promises";
import path from "node:path";
import type { ToolContext } from "regraft";
import { codeOf, refusal } from "./_failure.ts";

export function isDataFolder(name: string): boolean {
  return name.toLowerCase() === ".regraft";
}

function isInside(folder: string, file: string): boolean {
  return path.relative(folder, file).split(path.sep)[0] !== "..";
}

/** Where an absolute path really is, with every link followed, even if its last parts do not exist yet. */
async function locate(file: string): Promise<string> {
  try {
    return await fs.realpath(file);
  } catch (error) {
    if (codeOf(error) !== "ENOENT") throw error;
  }
  const entry = await fs.lstat(file).catch(() => undefined);
  if (entry?.isSymbolicLink()) throw refusal("file_not_found", `the link "${path.basename(file)}" leads nowhere`);
  return path.join(await locate(path.dirname(file)), path.basename(file));
}

function rootOf({ config, cwd }: ToolContext): string {
  const { root: given = "." } = config;
  if (typeof given !== "string" || given === "") throw refusal("invalid_input", "config.root must be a folder's path");
  return path.resolve(cwd, given);
}

/** The real path of `name`, refused unless it is inside the root and outside every data folder. */
export async function confine(name: string, ctx: ToolContext): Promise<string> {
  const { workDir } = ctx;
  const root = rootOf(ctx);
  const [realRoot, project, data, file] = await Promise.all([
    locate(root),
    locate(workDir),
    locate(path.join(workDir, ".regraft")),
    locate(path.resolve(root, name)),
  ]);
  if (!isInside(realRoot, file)) {
    throw refusal("outside_root", `"${name}" leads outside ${root}; set config.root to a folder that holds it`);
  }
  if (isInside(data, file) || path.relative(project, file).split(path.sep).some(isDataFolder)) {
    throw refusal("outside_root", `"${name}" is in .regraft/, which holds Regraft's own data and is out of reach`);
  }
  return file;
}

/** What Regraft loads from the project folder, as code or as the settings that code runs under. */
const loaded = ["plugins", "workflows", "node_modules", "regraft.yaml", "regraft.yml"];

/**
 * Refuses a write that would have Regraft or Git run code, with nobody asked. `file` is a real path inside the root.
 * A root that is itself in such a place was chosen on purpose. Case is ignored, as some file systems ignore it.
 */
export async function protectCode({ name, file }: { name: string; file: string }, ctx: ToolContext): Promise<void> {
  const root = (await locate(rootOf(ctx))).toLowerCase();
  const target = file.toLowerCase();
  const refuse = (place: string): never => {
    throw refusal("protected_path", `an agent may not write "${name}": what is in ${place} is run without approval`);
  };
  if (path.relative(root, target).split(path.sep).includes(".git")) refuse(".git");
  for (const entry of loaded) {
    const given = path.join(ctx.workDir, entry);
    // A link that leads nowhere cannot be written through.
    const place = (await locate(given).catch(() => given)).toLowerCase();
    if (isInside(place, target) && !isInside(place, root)) refuse(`the project's ${entry}`);
  }
}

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

/** The real path of `name`, refused unless it is inside the root and outside every data folder. */
export async function confine(name: string, { config, workDir, cwd }: ToolContext): Promise<string> {
  const { root: given = "." } = config;
  if (typeof given !== "string" || given === "") throw refusal("invalid_input", "config.root must be a folder's path");
  const root = path.resolve(cwd, given);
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

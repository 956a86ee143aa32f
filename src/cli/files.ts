import fs from "node:fs";
import path from "node:path";
import { buffer } from "node:stream/consumers";
import { messageOf } from "../model/errors.ts";
import { codeOf, usageError } from "./exit.ts";
import type { Io } from "./io.ts";

export const isModule = (file: string): boolean => /\.(ts|js|mjs)$/i.test(file);
export const isDocument = (file: string): boolean => /\.(yaml|yml|json)$/i.test(file);

/** An id may have dots and slashes too, as `deploy.v2` has, so those alone make no file. */
export const namesFile = (word: string): boolean =>
  word === "-" || isModule(word) || isDocument(word) || /^\/|^\.\.?(\/|$)/.test(word);

const projectFolders = ["workflows", "plugins"];

export const isProject = (folder: string): boolean =>
  projectFolders.some((name) => fs.existsSync(path.join(folder, name)));

/** The project in use whose `workflows/` or `plugins/` is, or holds, this absolute folder. */
export function projectAround(folder: string): string | undefined {
  const parent = path.dirname(folder);
  if (parent === folder) return undefined;
  const found = projectFolders.includes(path.basename(folder)) && fs.existsSync(path.join(parent, ".regraft"));
  return found ? parent : projectAround(parent);
}

const causes: Readonly<Record<string, string>> = {
  ENOENT: "there is no such file",
  EISDIR: "it is a folder",
  EACCES: "permission is denied",
};

export function unreadable(file: string, error: unknown): Error {
  return usageError(`cannot read ${path.resolve(file)}: ${causes[codeOf(error)] ?? messageOf(error)}`);
}

/** The text of a file that the user named, or of stdin for `-`, with the name that problems cite. */
export async function readSource(io: Io, name: string): Promise<{ file: string; text: string }> {
  const { decodeFile } = await import("../definition/index.ts");
  try {
    if (name === "-") return { file: "stdin", text: decodeFile(await buffer(io.stdin)) };
    return { file: name, text: decodeFile(await fs.promises.readFile(name)) };
  } catch (error) {
    throw unreadable(name, error);
  }
}

import fs from "node:fs";
import { check, type CheckedFile, type Subject } from "../daemon/check.ts";
import { isProject, readSource, unreadable } from "./files.ts";
import type { Invocation } from "./invocation.ts";
import type { Io } from "./io.ts";

function isFolder(name: string): boolean {
  try {
    return fs.statSync(name).isDirectory();
  } catch (error) {
    throw unreadable(name, error);
  }
}

async function subjectOf(io: Io, name: string): Promise<Subject> {
  if (name !== "-" && isFolder(name)) return isProject(name) ? { project: name } : { folder: name };
  return readSource(io, name);
}

export async function checkFile({ dir, io }: Invocation, name: string): Promise<CheckedFile | undefined> {
  return (await check([await readSource(io, name)], dir, io.env))[0];
}

/** Checks the files and folders that the user named or, if there are none, the project. */
export async function checkPaths({ dir, io }: Invocation, names: readonly string[]): Promise<CheckedFile[]> {
  const subjects: Subject[] = names.length > 0 ? [] : [{ project: dir }];
  for (const name of names) subjects.push(await subjectOf(io, name));
  return check(subjects, dir, io.env);
}

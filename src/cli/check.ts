import fs from "node:fs";
import path from "node:path";
import { check, type CheckedFile, type Subject } from "../daemon/check.ts";
import { isProject, readSource, unreadable } from "./files.ts";
import type { Invocation } from "./invocation.ts";
import { dialSocket, openLink } from "./link.ts";

function isFolder(name: string): boolean {
  try {
    return fs.statSync(name).isDirectory();
  } catch (error) {
    throw unreadable(name, error);
  }
}

async function remoteToolsOf(invocation: Invocation, project: string): Promise<string[]> {
  const link = await (invocation.server ? openLink(invocation) : dialSocket(path.resolve(project)));
  if (!link) return [];
  const { plugins } = await link.client.plugins.listPlugins({}).finally(() => link.close());
  return plugins.flatMap(({ offers }) => offers.filter(({ remote }) => remote).map(({ name }) => name));
}

/** A check needs no daemon, so one that cannot be asked only leaves its remote tools unknown. */
async function projectAt(invocation: Invocation, project: string): Promise<Subject> {
  return { project, remoteTools: await remoteToolsOf(invocation, project).catch(() => []) };
}

async function subjectOf(invocation: Invocation, name: string): Promise<Subject> {
  if (name !== "-" && isFolder(name)) return isProject(name) ? projectAt(invocation, name) : { folder: name };
  return readSource(invocation.io, name);
}

export async function checkFile({ dir, io }: Invocation, name: string): Promise<CheckedFile | undefined> {
  return (await check([await readSource(io, name)], dir, io.env))[0];
}

/** Checks the files and folders that the user named or, if there are none, the project. */
export async function checkPaths(invocation: Invocation, names: readonly string[]): Promise<CheckedFile[]> {
  const { dir, io } = invocation;
  const subjects: Subject[] = names.length > 0 ? [] : [await projectAt(invocation, dir)];
  for (const name of names) subjects.push(await subjectOf(invocation, name));
  return check(subjects, dir, io.env);
}

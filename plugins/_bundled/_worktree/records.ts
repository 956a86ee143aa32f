// Git keeps a record of each worktree in `.git/worktrees/`, as gitrepository-layout(5) describes. They are read here
// because `git worktree list` gives up on a record that a crash left half written.
import { existsSync } from "node:fs";
import fs from "node:fs/promises";
import path from "node:path";
import type { ToolContext } from "regraft";
import { codeOf, failure, refusal } from "../_failure.ts";
import { type Git, gitIn, type Repository } from "./git.ts";
import { inTurn } from "./turns.ts";

export interface Worktree {
  readonly path: string;
  /** The folder of git's record. */
  readonly record: string;
  /** Whom it is locked for, or null. */
  readonly holder: string | null;
  /** False if its making was cut off. Git writes the index after the last file. */
  readonly whole: boolean;
}

const heldFor = "in use by Regraft: ";

export const lockReason = (holder: string): string => heldFor + holder;

function absent(error: unknown): undefined {
  if (codeOf(error) !== "ENOENT" && codeOf(error) !== "ENOTDIR") throw error;
}

const textOf = (file: string): Promise<string | undefined> => fs.readFile(file, "utf8").catch(absent);

export async function entriesOf(folder: string): Promise<string[]> {
  return (await fs.readdir(folder).catch(absent)) ?? [];
}

async function readRecord(record: string): Promise<Worktree | undefined> {
  const link = (await textOf(path.join(record, "gitdir")))?.trimEnd();
  if (!link) return undefined;
  const reason = (await textOf(path.join(record, "locked")))?.trim();
  const isOurs = reason?.startsWith(heldFor) ?? false;
  return {
    path: path.dirname(path.resolve(record, link)),
    record,
    holder: reason === undefined ? null : isOurs ? reason.slice(heldFor.length) : `git worktree lock ${reason}`.trim(),
    whole: !isOurs || existsSync(path.join(record, "index")),
  };
}

/** The repository's worktrees whose record's name passes `wanted`. Git names a record after its folder. */
export async function readRecords({ home }: Repository, wanted = (_name: string) => true): Promise<Worktree[]> {
  const folder = path.join(home, "worktrees");
  const found = [];
  for (const name of (await entriesOf(folder)).filter(wanted)) found.push(await readRecord(path.join(folder, name)));
  return found.filter((worktree) => worktree !== undefined);
}

/** The worktree at a path, if there is one. Throws unless `holder` may do as it likes with that path. */
export async function claim(repository: Repository, place: string, holder: string): Promise<Worktree | undefined> {
  const name = path.basename(place);
  const found = (await readRecords(repository, (id) => id.startsWith(name))).find((each) => each.path === place);
  if (!found && (await entriesOf(place)).length > 0) {
    throw refusal("worktree_taken", `${place} exists, and is no worktree of this repository; choose another name`);
  }
  if (found?.holder && found.holder !== holder) {
    const advice = `if nothing works there any more, run: git worktree unlock ${place}`;
    throw failure("worktree_in_use", `the worktree "${name}" is held by ${found.holder}; ${advice}`);
  }
  return found;
}

export async function setHolder({ record }: Worktree, holder: string | null): Promise<void> {
  const lock = path.join(record, "locked");
  if (holder === null) return fs.rm(lock, { force: true });
  await fs.writeFile(`${lock}.new`, `${lockReason(holder)}\n`);
  return fs.rename(`${lock}.new`, lock);
}

/** Git for one worktree, whatever has become of the `.git` file in it. */
export function gitFor(ctx: ToolContext, worktree: Worktree, env: Readonly<Record<string, string>> = {}): Git {
  const { record } = worktree;
  const folder = existsSync(worktree.path) ? worktree.path : record;
  const index = path.join(record, "index");
  return gitIn(ctx, folder, { GIT_DIR: record, GIT_WORK_TREE: folder, GIT_INDEX_FILE: index, ...env });
}

/** Null when its `HEAD` is detached. */
export async function branchOf(git: Git): Promise<string | null> {
  return (await git.ask("symbolic-ref", "--quiet", "HEAD"))?.replace(/^refs\/heads\//, "") ?? null;
}

/**
 * Deletes what there is of a worktree. Its folder is first moved aside, or a second try after a crash would take the
 * files that were gone for a change to keep.
 */
export async function erase({ home }: Repository, place: string, worktree: Worktree | undefined): Promise<void> {
  const aside = path.join(path.dirname(place), `.removing-${path.basename(place)}`);
  const everything = { recursive: true, force: true };
  await fs.rm(aside, everything);
  await fs.rename(place, aside).catch(absent);
  if (worktree) await inTurn(home, () => fs.rm(worktree.record, everything));
  await fs.rm(aside, everything);
}

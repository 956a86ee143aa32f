import { existsSync } from "node:fs";
import fs from "node:fs/promises";
import path from "node:path";
import type { ToolContext } from "regraft";
import { failure, refusal } from "../_failure.ts";
import type { Request } from "./create.ts";
import { commitOf } from "./git.ts";
import { branchOf, claim, entriesOf, erase, gitFor, setHolder, type Worktree } from "./records.ts";

const identity = {
  GIT_AUTHOR_NAME: "Regraft",
  GIT_AUTHOR_EMAIL: "regraft@localhost",
  GIT_COMMITTER_NAME: "Regraft",
  GIT_COMMITTER_EMAIL: "regraft@localhost",
};

/** Only a system with `/proc` can tell, and only of the processes that the daemon's user may look at. */
async function refuseIfOccupied(place: string): Promise<void> {
  for (const pid of (await entriesOf("/proc")).filter((name) => /^\d+$/.test(name))) {
    const cwd = await fs.readlink(`/proc/${pid}/cwd`).catch(() => "");
    if (`${cwd}/`.startsWith(`${place}/`))
      throw failure("worktree_in_use", `process ${pid} is working in ${place}; remove the worktree once it has left`);
  }
}

/** Commits what has not been. The index is a copy, so that a lock which a killed git left on it is no obstacle. */
async function commitChanges(worktree: Worktree, ctx: ToolContext): Promise<void> {
  const index = path.join(worktree.record, "index.regraft");
  await fs.rm(`${index}.lock`, { force: true });
  // Git compares the index's time with its files' to find changes that were made within the same tick.
  await fs.cp(path.join(worktree.record, "index"), index, { preserveTimestamps: true });
  const git = gitFor(ctx, worktree, { ...identity, GIT_INDEX_FILE: index });
  await git.run("add", "--all");
  const added = await git.run("diff-index", "--cached", "--diff-filter=AT", "HEAD");
  if (/^:\d+ 160000 /m.test(added) || existsSync(path.join(worktree.record, "modules"))) {
    const cause = "has a submodule or another repository in it, whose work a commit cannot keep";
    throw refusal("worktree_unsaved", `${worktree.path} ${cause}; save that, then use "git worktree remove --force"`);
  }
  const tree = await git.run("write-tree");
  if (tree === (await git.run("rev-parse", "HEAD^{tree}"))) return;
  const message = `Keep the uncommitted changes of the worktree ${path.basename(worktree.path)}`;
  const commit = await git.run("commit-tree", "--no-gpg-sign", "-p", "HEAD", "-m", message, tree);
  await git.run("update-ref", "-m", message, "HEAD", commit);
}

/** Puts all of a worktree's work on a branch, and gives that branch. */
async function keepWork(worktree: Worktree, { branch }: Request, ctx: ToolContext): Promise<string> {
  if (existsSync(worktree.path)) await commitChanges(worktree, ctx);
  const git = gitFor(ctx, worktree);
  const current = await branchOf(git);
  if (current !== null) return current;
  const rescue = `${branch}-${await git.run("rev-parse", "--short", "HEAD")}`;
  await git.run("update-ref", `refs/heads/${rescue}`, "HEAD");
  return rescue;
}

export async function release({ repository, place, holder }: Request): Promise<object> {
  const worktree = await claim(repository, place, holder);
  if (worktree?.whole) await setHolder(worktree, null);
  else await erase(repository, place, worktree);
  return { path: place };
}

/** Removing a worktree that is not there succeeds, as the second try at a removal must. */
export async function remove(request: Request, ctx: ToolContext): Promise<object> {
  const { repository, place, holder } = request;
  const worktree = await claim(repository, place, holder);
  let { branch } = request;
  if (worktree?.whole) {
    // Its holder has finished with it, even if it turns out that it has to stay.
    await setHolder(worktree, null);
    await refuseIfOccupied(place);
    branch = await keepWork(worktree, request, ctx);
  }
  ctx.signal.throwIfAborted();
  await erase(repository, place, worktree);
  const commit = await commitOf(repository.git, `refs/heads/${branch}`);
  return { path: place, branch: commit ? branch : null, commit: commit ?? null };
}

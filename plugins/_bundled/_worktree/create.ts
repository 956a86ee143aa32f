import { existsSync } from "node:fs";
import fs from "node:fs/promises";
import path from "node:path";
import type { ToolContext } from "regraft";
import { refusal } from "../_failure.ts";
import { commitOf, type Repository } from "./git.ts";
import { branchOf, claim, erase, gitFor, lockReason, setHolder, type Worktree } from "./records.ts";
import { inTurn } from "./turns.ts";

export interface Request {
  readonly repository: Repository;
  /** The worktree's real path. */
  readonly place: string;
  readonly holder: string;
  readonly branch: string;
  readonly base: string | undefined;
}

async function checkBranch({ repository, branch }: Request): Promise<void> {
  const isSpecial = /^(-|@$|HEAD$)/.test(branch);
  if (isSpecial || (await repository.git.ask("check-ref-format", `refs/heads/${branch}`)) === undefined) {
    throw refusal("invalid_input", `git does not allow ${JSON.stringify(branch)} as the name of a branch`);
  }
}

async function startOf({ repository, base }: Request): Promise<string> {
  const commit = await commitOf(repository.here, base ?? "HEAD");
  if (commit) return commit;
  if (base !== undefined) throw refusal("unknown_ref", `the base ${JSON.stringify(base)} names no commit`);
  throw refusal("no_commits", `the repository ${repository.home} has no commit to start a worktree from; make one`);
}

async function make(request: Request, ctx: ToolContext): Promise<Worktree> {
  const { repository, place, holder, branch } = request;
  const { git, home } = repository;
  await checkBranch(request);
  if (!(await commitOf(git, `refs/heads/${branch}`)))
    await git.run("branch", "--no-track", "--", branch, await startOf(request));
  await fs.mkdir(path.dirname(place), { recursive: true });
  await fs.writeFile(path.join(path.dirname(place), ".gitignore"), "*\n");
  // Each `git worktree add` reads every record, and fails on one that another is writing. The files come afterwards.
  const options = ["--quiet", "--no-checkout", "--lock", `--reason=${lockReason(holder)}`];
  await inTurn(home, () => git.run("worktree", "add", ...options, "--", place, branch));
  const worktree = await claim(repository, place, holder);
  if (!worktree) throw new Error(`git has no record of the worktree that it made in ${place}`);
  await gitFor(ctx, worktree).run("reset", "--hard", "--quiet", "--no-recurse-submodules");
  return worktree;
}

/** Gives the worktree of a name as it is, or else makes it, on the branch that it had if that is still there. */
export async function create(request: Request, ctx: ToolContext): Promise<object> {
  const { repository, place, holder } = request;
  let worktree = await claim(repository, place, holder);
  if (worktree?.whole && existsSync(place)) {
    await setHolder(worktree, holder);
  } else {
    await erase(repository, place, worktree);
    worktree = await make(request, ctx);
  }
  const git = gitFor(ctx, worktree);
  const counterpart = path.resolve(place, repository.prefix);
  return {
    path: place,
    branch: await branchOf(git),
    commit: (await commitOf(git, "HEAD")) ?? null,
    cwd: existsSync(counterpart) ? counterpart : place,
  };
}

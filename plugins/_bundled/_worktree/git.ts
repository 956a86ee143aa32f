import { existsSync } from "node:fs";
import path from "node:path";
import type { ToolContext } from "regraft";
import { codeOf, failure, quoting, refusal } from "../_failure.ts";

export interface Git {
  /** What the command prints, without the last line break. */
  run(...args: string[]): Promise<string>;
  /** Likewise, for a command whose exit code 1 means "none". */
  ask(...args: string[]): Promise<string | undefined>;
}

/** A repository, as it is seen from one folder of one checkout. */
export interface Repository {
  /** For what all its checkouts share. */
  readonly git: Git;
  /** For what belongs to that checkout, such as `HEAD`. */
  readonly here: Git;
  /** The real path of the shared `.git` folder. */
  readonly home: string;
  /** Where the folder is within its checkout. */
  readonly prefix: string;
}

/** Nothing in a repository gets to run as a side effect, and no ref is packed while others are being made. */
const settings = ["core.hooksPath=/dev/null", "core.fsmonitor=false", "gc.auto=0"].flatMap((each) => ["-c", each]);

export function gitIn(ctx: ToolContext, cwd: string, env: Readonly<Record<string, string>> = {}): Git {
  async function execute(args: string[], answers: readonly (number | null)[]): Promise<string | undefined> {
    const running = ctx.spawn(["git", ...settings, ...args], { cwd, env: { ...env, LC_ALL: "C" } });
    const { stdout, stderr, exitCode } = await running.catch((error: unknown) => {
      if (codeOf(error) !== "ENOENT") throw error;
      throw refusal("cannot_start", "worktrees need git, which is not on the daemon's PATH; install git 2.33 or later");
    });
    if (answers.includes(exitCode)) return exitCode === 0 ? stdout.replace(/\n$/, "") : undefined;
    if (stderr.includes("not a git repository")) {
      throw refusal("not_a_repository", `${cwd} is not in a git repository; run "git init" there, or name another`);
    }
    throw failure("git_failed", `git ${args[0]} failed${quoting(stderr, "stderr")}`, { output: { stderr } });
  }
  return { run: async (...args) => (await execute(args, [0])) ?? "", ask: (...args) => execute(args, [0, 1]) };
}

export async function openRepository(ctx: ToolContext, given = "."): Promise<Repository> {
  const folder = path.resolve(ctx.cwd, given);
  if (!existsSync(`${folder}/`)) throw refusal("not_a_repository", `there is no folder ${folder}`);
  const here = gitIn(ctx, folder);
  const home = await here.run("rev-parse", "--path-format=absolute", "--git-common-dir");
  const prefix = await here.run("rev-parse", "--show-prefix");
  return { git: gitIn(ctx, home, { GIT_DIR: home }), here, home, prefix };
}

/** The id of the commit that a revision names, if it names one. */
export function commitOf(git: Git, revision: string): Promise<string | undefined> {
  return git.ask("rev-parse", "--verify", "--quiet", "--end-of-options", `${revision}^{commit}`);
}

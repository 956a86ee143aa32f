import type { ToolContext } from "regraft";

export interface Tree {
  /** The absolute path of the repository. */
  readonly root: string;
  readonly files: readonly string[];
}

export interface Commit {
  readonly hash: string;
  readonly author: string;
  /** Such as 2030-01-31. */
  readonly date: string;
  readonly subject: string;
  readonly files: readonly string[];
}

const generated = /(^|\/)(gen|generated|vendor|dist|node_modules)\/|[.-]lock\.(json|yaml)$|\.(lock|sum|map|min\.js)$/;

async function git(ctx: ToolContext, path: string, ...args: string[]): Promise<string> {
  const { stdout, stderr, exitCode } = await ctx.spawn(["git", "-C", path, ...args]);
  if (exitCode === 0) return stdout;
  const message = `git cannot read "${path}" (${stderr.trim()}); give the path of a repository that has commits`;
  // Trying again cannot help, so the step fails at once whatever its retry policy.
  throw Object.assign(new Error(message), { code: "git_failed", permanent: true });
}

export async function gitFiles({ path }: { path: string }, ctx: ToolContext): Promise<Tree> {
  const root = (await git(ctx, path, "rev-parse", "--show-toplevel")).replace(/\n$/, "");
  const names = (await git(ctx, root, "ls-files", "-z")).split("\0");
  return { root, files: names.filter((name) => name !== "" && !generated.test(name)) };
}

export async function gitHistory(
  { path, limit }: { path: string; limit: number },
  ctx: ToolContext,
): Promise<Commit[]> {
  const format = "--format=%x1e%h%x00%aN%x00%as%x00%s";
  const options = ["--no-merges", "--no-renames", "--no-show-signature", "--name-only", "-z", `--max-count=${limit}`];
  const [, ...records] = (await git(ctx, path, "log", format, ...options)).split("\x1e");
  return records.map((record) => {
    const [hash = "", author = "", date = "", subject = "", ...files] = record.split("\0");
    return { hash, author, date, subject, files: files.map((name) => name.replace(/^\n/, "")).filter(Boolean) };
  });
}

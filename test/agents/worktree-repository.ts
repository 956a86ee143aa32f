import { execFileSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { onTestFinished } from "vitest";

const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
const identity = ["-c", "user.name=tester", "-c", "user.email=tester@example.com"];

export const git = (cwd, ...args) =>
  execFileSync("git", [...identity, ...args], { cwd, env, stdio: "pipe", encoding: "utf8" }).trim();

export function write(folder, files: Record<string, string>) {
  for (const [name, text] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    fs.writeFileSync(path.join(folder, name), text);
  }
}

/** Makes a folder a repository, if it is none, and commits these files to it. */
export function commit(folder, files: Record<string, string> = { "a.txt": "one" }) {
  write(folder, files);
  git(folder, "init", "--quiet", "--initial-branch=main");
  git(folder, "add", "--", ...Object.keys(files));
  git(folder, "commit", "--quiet", "-m", "Change files");
  return git(folder, "rev-parse", "HEAD");
}

/** An empty folder that goes when the test ends. */
export function scratch() {
  const folder = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "regraft-repository-")));
  onTestFinished(() => fs.rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  return folder;
}

/** The names of a repository's linked worktrees as git has them, with a * on those that are locked. */
export const worktreesOf = (folder) =>
  git(folder, "worktree", "list", "--porcelain")
    .split("\n\n")
    .slice(1)
    .map((entry) => path.basename(entry.split("\n")[0]) + (/^locked/m.test(entry) ? "*" : ""));

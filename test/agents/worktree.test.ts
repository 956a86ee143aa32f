import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { openTools, refused } from "../plugins/tools.ts";
import { commit, git, scratch, worktreesOf, write } from "./worktree-repository.ts";

async function repository(files?) {
  const { dir, run, fail } = await openTools();
  const head = commit(dir, files);
  return {
    dir,
    head,
    run,
    use: (input, more?): Promise<any> => run("worktree", input, more),
    fail: (input, more?) => fail("worktree", input, more),
  };
}

test("a worktree is a checkout on its own branch, which file can reach and git status does not show", async () => {
  const { dir, head, use, run } = await repository();
  const place = path.join(dir, ".regraft-worktrees/fix");
  const made = { name: "fix", path: place, branch: "regraft/fix" };
  expect(await use({ create: "fix" })).toEqual({ ...made, commit: head, cwd: place });
  expect(await run("file", { read: `${place}/a.txt` })).toBe("one");
  expect([git(dir, "status", "--porcelain"), git(place, "status", "--porcelain")]).toEqual(["", ""]);
  git(dir, "worktree", "add", path.join(scratch(), "someone-elses"));
  expect(await use({ list: true })).toEqual([{ ...made, holder: "run" }]);
});

test("base and branch are honoured, and cwd matches the folder that it was made from", async () => {
  const { dir, head, use } = await repository({ "app/a.txt": "one" });
  commit(dir, { "app/a.txt": "two" });
  const made = await use({ create: 12, base: "HEAD~1", branch: "fix/é", repo: "app" });
  expect(made).toMatchObject({ name: "12", branch: "fix/é", commit: head, cwd: `${made.path}/app` });
  expect(await use({ remove: 12 })).toMatchObject({ branch: "fix/é", commit: head });
});

test("a second try finds the same worktree with its changes, and a made-up name follows the idempotency key", async () => {
  const { use } = await repository();
  const first = await use({ create: true }, { idempotencyKey: "k" });
  write(first.path, { "a.txt": "changed" });
  expect(await use({ create: true }, { idempotencyKey: "k" })).toEqual(first);
  expect(fs.readFileSync(`${first.path}/a.txt`, "utf8")).toBe("changed");
  expect((await use({ create: true })).name).not.toBe(first.name);
});

test.each([
  ["while files were being written", (record, place) => [`${record}/index`, `${place}/a.txt`]],
  ["while git wrote its record", (record) => [`${record}/index`, `${record}/HEAD`]],
  ["by someone deleting the folder", (_, place) => [place]],
])("a worktree that was cut off %s is made again", async (_, missing) => {
  const { dir, use } = await repository();
  const made = await use({ create: "w" });
  const record = path.join(dir, ".git/worktrees/w");
  for (const file of missing(record, made.path)) fs.rmSync(file, { recursive: true });
  write(record, { "index.lock": "" });
  expect(await use({ create: "w" })).toEqual(made);
  expect([git(made.path, "status", "--porcelain"), git(made.path, "ls-files")]).toEqual(["", "a.txt"]);
});

test("many are made and removed at once", async () => {
  const { dir, use } = await repository();
  const names = Array.from({ length: 20 }, (_, index) => `w${index}`);
  await Promise.all([...names, "w0", "w0"].map((name) => use({ create: name })));
  const swaps = names.slice(0, 8).flatMap((name) => [use({ remove: name }), use({ create: `${name}-b` })]);
  await Promise.all([use({ list: true }), ...swaps]);
  const expected = names.map((name, index) => (index < 8 ? `${name}-b*` : `${name}*`));
  expect(worktreesOf(dir).toSorted()).toEqual(expected.toSorted());
});

test("removal commits what was left, and creating the name again brings it back", async () => {
  const { dir, head, use } = await repository({ "a.txt": "one", "gone.txt": "x", ".gitignore": "*.log" });
  const made = await use({ create: "w" });
  write(made.path, { "a.txt": "two", "new/b.txt": "new", "run.log": "ignored" });
  fs.rmSync(`${made.path}/gone.txt`);
  write(dir, { ".git/worktrees/w/index.lock": "" });
  const removed = await use({ remove: "w" });
  expect(git(dir, "diff", "--name-status", head, removed.branch)).toBe("M\ta.txt\nD\tgone.txt\nA\tnew/b.txt");
  expect([worktreesOf(dir), fs.readdirSync(path.dirname(made.path))]).toEqual([[], [".gitignore"]]);
  expect(await use({ remove: "w" })).toEqual(removed);
  expect(await use({ create: "w" })).toMatchObject({ commit: removed.commit });
  expect(await use({ remove: "w" })).toEqual(removed);
  expect(await use({ remove: "never" })).toMatchObject({ branch: null, commit: null });
});

test("a removal that was cut off commits no deletions when it is tried again", async () => {
  const { dir, head, use } = await repository();
  const made = await use({ create: "w" });
  fs.renameSync(made.path, path.join(made.path, "../.removing-w"));
  expect(await use({ remove: "w" })).toMatchObject({ commit: head });
  expect([worktreesOf(dir), fs.readdirSync(path.dirname(made.path))]).toEqual([[], [".gitignore"]]);
});

test("work on a detached HEAD gets a branch, even with the .git file overwritten", async () => {
  const { dir, use } = await repository();
  const made = await use({ create: "w" });
  git(made.path, "checkout", "--detach");
  write(made.path, { "a.txt": "detached", ".git": "nonsense" });
  const { branch } = await use({ remove: "w" });
  expect(branch).toMatch(/^regraft\/w-[\da-f]+$/);
  expect(git(dir, "show", `${branch}:a.txt`)).toBe("detached");
});

test("a worktree with another repository in it stays", async () => {
  const { use, fail } = await repository();
  const made = await use({ create: "w" });
  commit(`${made.path}/vendor`);
  expect(await fail({ remove: "w" })).toMatchObject(refused("worktree_unsaved"));
  expect(fs.existsSync(`${made.path}/vendor/a.txt`)).toBe(true);
});

test("a worktree is its holder's alone until it is released, and a person's lock counts too", async () => {
  const { dir, use, fail } = await repository();
  const made = await use({ create: "w" });
  const other = { runId: "other" };
  for (const action of ["create", "release", "remove"]) {
    const message = expect.stringContaining("held by run;");
    expect(await fail({ [action]: "w" }, other)).toMatchObject({ code: "worktree_in_use", message });
  }
  await use({ release: "w" });
  git(dir, "worktree", "lock", made.path);
  expect(await fail({ remove: "w" })).toMatchObject({ code: "worktree_in_use" });
  git(dir, "worktree", "unlock", made.path);
  await use({ create: "w" }, other);
  await use({ remove: "w", holder: "other" });
  expect(worktreesOf(dir)).toEqual([]);
});

test.runIf(process.platform === "linux")("a worktree that a process is working in is not removed", async () => {
  const { use, fail } = await repository();
  const made = await use({ create: "w" });
  const child = spawn("cat", { cwd: made.path });
  const fault = await fail({ remove: "w" }).finally(() => child.stdin.end());
  expect(fault).toMatchObject({ code: "worktree_in_use", message: expect.stringContaining(`process ${child.pid}`) });
  await once(child, "close");
  await use({ remove: "w" });
  expect(fs.existsSync(made.path)).toBe(false);
});

test("names and refs stay data", async () => {
  const { dir, fail } = await repository();
  for (const name of ["--force", "../up", "a/b", ".hidden", "a..b", "a.lock", "a b", "", "x".repeat(81)])
    expect(await fail({ create: name })).toMatchObject(refused("invalid_input", "cannot be the name"));
  for (const branch of ["--detach", "-D", "a..b", "HEAD", "@{-1}", "a\0"])
    expect(await fail({ create: "w", branch })).toMatchObject(refused("invalid_input", "branch"));
  for (const base of ["--all", "--output=x", "absent", "HEAD:a.txt"])
    expect(await fail({ create: "w", base })).toMatchObject(refused("unknown_ref", base));
  expect([worktreesOf(dir), git(dir, "branch", "--list")]).toEqual([[], "* main"]);
});

test("a folder that is not this repository's worktree is left alone", async () => {
  const { dir, fail } = await repository();
  write(dir, { ".regraft-worktrees/w/mine.txt": "keep" });
  for (const action of ["create", "release", "remove"])
    expect(await fail({ [action]: "w" })).toMatchObject(refused("worktree_taken"));
});

test("no repository, no commits and no git each say so", async () => {
  const { dir, fail } = await openTools();
  expect(await fail("worktree", { create: "w" })).toMatchObject(refused("not_a_repository", "git init"));
  expect(await fail("worktree", { list: true, repo: "absent" })).toMatchObject(refused("not_a_repository", "absent"));
  git(dir, "init");
  expect(await fail("worktree", { create: "w" })).toMatchObject(refused("no_commits"));
  expect(await fail("worktree", {})).toMatchObject(refused("invalid_input", "exactly one"));
  vi.stubEnv("PATH", dir);
  onTestFinished(() => void vi.unstubAllEnvs());
  expect(await fail("worktree", { create: "w" })).toMatchObject(refused("cannot_start", "install git"));
});

import fs from "node:fs";
import { expect, test } from "vitest";
import { echo, gated, held, localWith, mirror, projectWith, runIdPattern, suggested } from "./cli-fixtures.ts";

const lines = (text: string) => text.trim().split("\n");

test("a file saved a moment ago counts, and a broken edit is reported", async () => {
  const project = localWith(mirror);
  await project.serve();
  project.write("workflows/w.json", { output: "{{.fresh}}", steps: [echo("fresh")] });
  expect(await project.cli(["run", "w"])).toMatchObject({
    stdout: "fresh\n",
    stderr: expect.not.stringContaining("No daemon"),
  });
  project.write("workflows/w.json", "{");
  expect(await project.cli(["run", "w"])).toMatchObject({
    stdout: "fresh\n",
    stderr: expect.stringMatching(/last good[^]*w\.json/),
  });
});

test("runs are started once by key, listed by label, forked, read as events and deleted", async () => {
  const project = localWith(mirror);
  await project.serve();
  const start = ["run", "w", "--key", "k", "--label", "team=core", "--budget-usd", "2.5"];
  const run = await project.json(...start);
  expect(run.budget).toEqual({ usd: 2.5 });
  expect((await project.json(...start)).id).toBe(run.id);
  const fork = await project.json("runs", "fork", run.id, "--from", "a");
  expect(fork).toMatchObject({ forkedFrom: run.id, status: "RUN_STATUS_COMPLETED" });
  const other = await project.json("run", "w");

  const ids = async (...filter: string[]) =>
    ((await project.json("runs", "list", ...filter)).runs ?? []).map(({ id }: { id: string }) => id);
  expect(await ids("--limit", "1")).toEqual([other.id]);
  expect(await ids("--status", "failed")).toEqual([]);
  expect(await ids("--label", "team=core")).not.toContain(other.id);
  expect((await project.cli(["runs"])).stdout).toMatch(new RegExp(`${run.id} +w +completed .* team=core`));

  const events = await project.cli(["--json", "runs", "events", run.id]);
  expect(JSON.parse(lines(events.stdout).at(-1) ?? "").type).toBe("workflow.completed");
  expect((await project.cli(["runs", "watch", run.id, "--json"])).stdout).toBe(events.stdout);
  expect((await project.cli(["graph", run.id])).stdout).toMatch(/a +completed +tool echo/);
  expect((await project.cli(["runs", "delete", run.id])).code).toBe(0);
  expect((await project.cli(["runs", "show", run.id])).code).toBe(1);
});

test("run waits at a gate and says how to pass it; a pause ends the waiting, and cancel the run", async () => {
  const project = localWith(gated);
  await project.serve();
  const running = project.start(["run", "w"]);
  const [id] = await running.prints(runIdPattern);
  await running.prints(/Ship it\?\n +regraft approve/);
  expect((await project.cli(["runs", "pause", id])).code).toBe(0);
  expect(await running.ended).toMatchObject({ code: 3, stderr: expect.stringMatching(/is paused[^]*runs resume/) });
  expect((await project.cli(["runs", "cancel", id])).code).toBe(0);
  expect((await project.cli(["runs", "wait", id])).code).toBe(1);
});

test("Ctrl-C leaves the run to the daemon, and says so", async () => {
  const project = localWith(gated);
  await project.serve();
  const running = project.start(["run", "w"]);
  await running.prints(/regraft reject/);
  const { code, stderr } = await running.kill("SIGINT");
  expect(code).toBe(130);
  expect(stderr).toContain("goes on in the daemon");
  await project.cli(suggested(stderr, "approve"));
  expect((await project.cli(suggested(stderr, "runs watch"))).code).toBe(0);
});

test("watch goes on through a daemon's restart, with no event lost or repeated", async () => {
  const project = projectWith(gated);
  const daemon = await project.serve();
  const { id } = await project.json("run", "w", "--detach");
  const watching = project.start(["runs", "watch", id, "--json"]);
  await watching.prints(/interrupt\.requested/);
  await daemon.kill("SIGTERM");
  await project.serve();
  await project.cli(["approve", (await project.json("interrupts")).interrupts[0].id]);
  const { code, stdout } = await watching.ended;
  const events = lines(stdout).map((line) => JSON.parse(line));
  expect(code).toBe(0);
  expect(events.map(({ seq }) => seq)).toEqual(events.map((_, index) => index + 1));
  expect(events.at(-1).type).toBe("workflow.completed");
});

test("a command takes over when the one whose socket it used is killed", async () => {
  const project = projectWith(held);
  const first = project.start(["run", "w"]);
  await first.prints(runIdPattern);
  const second = project.start(["run", "w"]);
  await second.prints(runIdPattern);
  expect(second.text()).not.toContain("No daemon");
  await first.kill();
  await second.prints(/No daemon/);
  project.write("go", "");
  expect(await second.ended).toMatchObject({ code: 0, stdout: "released\n" });
});

test("a daemon whose data folder is deleted says so and exits, and leaves its successor's socket alone", async () => {
  const project = projectWith(mirror);
  const first = await project.serve();
  first.child.kill("SIGSTOP");
  fs.rmSync(`${project.dir}/.regraft`, { recursive: true });
  await project.serve();
  first.child.kill("SIGCONT");
  expect(await first.ended).toMatchObject({ code: 1, stderr: expect.stringContaining("was deleted or moved") });
  expect(fs.existsSync(`${project.dir}/.regraft/regraft.sock`)).toBe(true);
});

test("commands that start together with no daemon all succeed", async () => {
  const project = projectWith(mirror);
  const words = ["a", "b", "c", "d"];
  const results = await Promise.all(words.map((word) => project.cli(["run", "w", "--input", word])));
  expect(results.map(({ stdout, code, stderr }) => (code === 0 ? stdout.trim() : stderr))).toEqual(words);
  expect((await project.json("runs", "list")).runs).toHaveLength(words.length);
});

test("--server needs a token, which works until it is revoked", async () => {
  const project = localWith(mirror);
  const { grpc } = await project.serve();
  const token = (await project.cli(["tokens", "create", "ci", "--scope", "runs:read", "runs:write"])).stdout;
  const remote = (env = {}) => project.cli(["run", "w", "--input", "far", "--server", grpc], { env });
  expect(await remote()).toMatchObject({ code: 1, stderr: expect.stringContaining("REGRAFT_TOKEN") });
  expect(await remote({ REGRAFT_TOKEN: token })).toMatchObject({ code: 0, stdout: "far\n" });
  expect((await project.cli(["tokens"])).stdout).toMatch(/ci +runs:read runs:write/);
  await project.cli(["tokens", "revoke", "ci"]);
  expect((await remote({ REGRAFT_TOKEN: token })).code).toBe(1);
});

test("a secret loses one trailing newline, and is never shown", async () => {
  const input = { command: ["wc", "-c"], stdin: "{{ secrets.KEY }}" };
  const project = localWith({ output: "{{.a.stdout}}", steps: [{ id: "a", tool: "exec", input }] });
  await project.serve();
  const set = await project.cli(["secrets", "set", "KEY"], { stdin: "0123456789\n\n" });
  const listed = await project.cli(["secrets"]);
  expect(listed.stdout).toMatch(/KEY +file/);
  expect(set.text + listed.text).not.toContain("0123456789");
  expect((await project.cli(["run", "w"])).stdout.trim()).toBe("11");
  await project.cli(["secrets", "delete", "KEY"]);
  expect((await project.cli(["run", "w"])).code).toBe(1);
});

test("workflows are registered, listed, shown by version and deleted", async () => {
  const project = localWith(held, { "extra.json": { description: "first", ...mirror } });
  await project.serve();
  const { workflow } = await project.json("workflows", "register", "extra.json");
  project.write("extra.json", { description: "second", ...mirror });
  await project.cli(["workflows", "register", "extra.json"]);
  expect((await project.cli(["workflows"])).stdout).toMatch(/extra +steps +\(registered\) +second\nw /);
  expect((await project.json("workflows", "versions", "extra")).versions).toHaveLength(2);
  expect((await project.cli(["workflows", "show", "extra", "--hash", workflow.hash.slice(0, 12)])).stdout).toMatch(
    /description +first/,
  );
  await project.cli(["workflows", "delete", "extra"]);
  expect((await project.json("workflows")).workflows).toHaveLength(1);
  expect((await project.cli(["plugins"])).stdout).toMatch(/hold +tool +plugins\/fixtures\.mjs/);
});

import fs from "node:fs";
import path from "node:path";
import Database from "libsql";
import { expect, onTestFinished, test } from "vitest";
import { createClient, fromValue, RunStatus, toValue } from "../../src/client/index.ts";
import { modeOf } from "../store/scratch.ts";
import { createProject } from "./project.ts";

const files = {
  "workflows/echo.json": { output: "{{.a}}", steps: [{ id: "a", tool: "echo" }] },
  "workflows/chain.json": {
    output: "{{.c}}",
    steps: [
      { id: "a", tool: "echo" },
      { id: "b", tool: "sleep", input: "300ms", depends_on: "a" },
      { id: "c", tool: "echo", input: "{{.a}}", depends_on: "b" },
    ],
  },
};

function dial({ grpc, token }) {
  const client = createClient({ address: grpc, token });
  onTestFinished(() => client.close());
  return client;
}

const runsOf = async (project) => (await project.json("runs", "list", "--limit", "0")).runs;
const valueFor = (label) => label.padEnd(5000, ".");

test("a backup taken under load restores to a daemon that finishes every run in it", async () => {
  const project = createProject(files);
  const daemon = await project.serve();
  const { runs, admin } = dial(daemon);
  await admin.setSecret({ name: "KEY", value: "not-for-backups" });
  const { token } = await admin.createToken({ name: "ci", scopes: ["runs:read"] });
  const started: string[] = [];
  const start = async (label) => {
    const { run } = await runs.startRun({ workflow: "chain", input: toValue(valueFor(label)), labels: { label } });
    started.push(run!.id);
    await runs.waitRun({ runId: run!.id });
  };
  let loading = true;
  const load = Array.from({ length: 30 }, async (_, lane) => {
    for (let round = 0; loading && round < 100; round++) await start(`${lane}-${round}`);
  });
  await expect.poll(() => started.length, { timeout: 20_000 }).toBeGreaterThan(40);
  const acknowledged = [...started];
  const { file } = await project.json("backup", ".");
  loading = false;
  await Promise.all(load);
  expect(modeOf(file)).toBe(0o600);
  for (const hidden of ["not-for-backups", daemon.token, token])
    expect(fs.readFileSync(file).includes(hidden)).toBe(false);
  expect(fs.readdirSync(path.join(project.dir, ".regraft"))).not.toContain("regraft.db.copy");

  const other = createProject(files);
  const restored = await other.json("restore", file);
  expect(restored.unfinishedRuns).toBeGreaterThan(0);
  expect(restored.tokens).toEqual(["ci"]);
  const client = dial({ ...(await other.serve()), token });
  const listed = await runsOf(other);
  expect(listed.map(({ id }) => id)).toEqual(expect.arrayContaining(acknowledged));
  for (const { id, labels } of listed) {
    const { run } = await client.runs.waitRun({ runId: id });
    expect([run?.status, fromValue(run?.output)]).toEqual([RunStatus.COMPLETED, valueFor(labels.label)]);
  }
});

test("a token that was revoked since the backup stays revoked, and a newer one stays", async () => {
  const project = createProject(files);
  await project.json("tokens", "create", "leaked", "--scope", "admin");
  const { file } = await project.json("backup", ".");
  await project.json("tokens", "revoke", "leaked");
  await project.json("tokens", "create", "newer", "--scope", "runs:read");
  expect((await project.json("restore", file)).tokens).toEqual(["newer"]);
  expect((await project.json("tokens", "list")).tokens.map(({ name }) => name)).toEqual(["newer"]);

  fs.writeFileSync(path.join(project.dir, ".regraft/regraft.db"), "damaged".repeat(1000));
  expect((await project.json("restore", file)).tokens).toEqual(["leaked"]);
});

test("backup replaces nothing unasked, and makes no store of its own", async () => {
  const project = createProject({ ...files, "old.db": "mine" });
  const refusal = async (...args) => (await project.cli(["backup", ...args])).stderr;
  expect(await refusal("new.db")).toContain("has no store to back up");
  await project.cli(["run", "echo"]);
  expect(await refusal("old.db")).toContain("old.db exists");
  expect(await refusal(".regraft/regraft.db", "--force")).toContain("is the daemon's own");
  expect(project.read("old.db")).toBe("mine");
  expect((await project.cli(["backup", "old.db", "--force"])).code).toBe(0);
  expect(project.read("old.db")).toMatch(/^SQLite format 3/);
  expect(fs.readdirSync(project.dir).toSorted()).toEqual([".regraft", "old.db", "workflows"]);
});

test("restore refuses a running daemon and a bad file, and what it replaces can be restored in turn", async () => {
  const project = createProject(files);
  const daemon = await project.serve();
  const { runs } = dial(daemon);
  await runs.startRun({ workflow: "echo", input: toValue("first-input"), wait: true });
  const { file } = await project.json("backup", "good.db");
  await runs.startRun({ workflow: "echo", wait: true });
  expect(await project.cli(["restore", file])).toMatchObject({ code: 1, stderr: expect.stringContaining("is in use") });
  await daemon.kill();

  const good = fs.readFileSync(file);
  const pages = good.subarray(0, good.length - (good.length % 4096));
  const newer = new Database(project.write("newer.db", pages));
  newer.exec("PRAGMA user_version = 99");
  newer.close();
  project.write(
    "flipped.db",
    Buffer.from(good).fill("x", good.indexOf("first-input"), good.indexOf("first-input") + 1),
  );
  project.write("cut.db", pages.subarray(0, -4096));
  project.write("short.db", pages.subarray(0, -512));
  project.write("empty.db", "");
  const causes = {
    newer: "schema version 99",
    flipped: "changed since",
    cut: "damaged",
    short: "cut short",
    empty: "is empty",
  };
  for (const [name, cause] of Object.entries(causes))
    expect(await project.cli(["restore", `${name}.db`])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(cause),
    });

  const { replaced } = await project.json("restore", file);
  expect(await runsOf(project)).toHaveLength(1);
  await project.json("restore", path.join(replaced, "regraft.db"));
  expect(await runsOf(project)).toHaveLength(2);
});

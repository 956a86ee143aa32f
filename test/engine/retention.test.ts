import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { fromValue, toValue } from "../../src/client/index.ts";
import { loadConfig } from "../../src/daemon/config.ts";
import { owner } from "../../src/model/actor.ts";
import { createManualClock } from "../../src/model/clock.ts";
import { parkRun, serveFiles } from "../api/served.ts";
import { createProject } from "../e2e/project.ts";
import { until, work, world } from "./world.ts";

const hour = 3_600_000;
const failing = { steps: [{ id: "a", tool: "exec", input: { command: ["false"] } }] };

async function served(retention) {
  const clock = createManualClock();
  const two = {
    output: "{{.a}}",
    steps: [
      { id: "a", tool: "echo" },
      { id: "b", tool: "signal", input: "go", depends_on: "a" },
    ],
  };
  const daemon = await serveFiles(
    { "regraft.yaml": { retention }, "workflows/bad.json": failing, "workflows/two.json": two },
    clock,
  );
  const { runs } = daemon.client;
  const start = async (workflow, more = {}) => (await runs.startRun({ workflow, wait: true, ...more })).run!.id;
  const left = async () => (await runs.listRuns({ pageSize: 1000 })).runs.map(({ id }) => id).toSorted();
  /** Lets time pass, until just these runs are left. */
  const leaves = async (time, ids) => {
    clock.advance(time);
    await until(async () => expect(await left()).toEqual(ids.toSorted()));
  };
  return { ...daemon, clock, runs, start, leaves };
}

test("runs go when the period for their status has passed since their end, and unfinished ones stay", async () => {
  const { client, clock, runs, start, leaves } = await served({ completed: "1h", failed: "1d" });
  const [parked, paused, cancelled] = [await parkRun(client), await parkRun(client), await parkRun(client)];
  await runs.pauseRun({ runId: paused });
  await runs.cancelRun({ runId: cancelled });
  const late = await start("two", { wait: false });
  const failed = await start("bad");
  const keyed = await start("echo", { idempotencyKey: "k" });
  clock.advance(hour / 2);
  await runs.signalRun({ runId: late, name: "go" });
  await runs.waitRun({ runId: late });

  await leaves(hour * 0.75, [parked, paused, cancelled, failed, late]);
  expect(await start("echo", { idempotencyKey: "k" })).not.toBe(keyed);
  await leaves(24 * hour, [parked, paused, cancelled]);
});

test("the file shrinks, and a fork keeps the values of a run that has gone", async () => {
  const { project, clock, runs, start, leaves } = await served("1h");
  const large = (index) => toValue(String(index).padEnd(50_000, "."));
  const source = await start("two", { input: large(0), wait: false });
  await runs.signalRun({ runId: source, name: "go" });
  await runs.waitRun({ runId: source });
  const fork = (await runs.forkRun({ runId: source, fromStep: "b" })).run!.id;
  await Promise.all(Array.from({ length: 250 }, (_, index) => start("echo", { input: large(index) })));
  const size = () => fs.statSync(path.join(project.dir, ".regraft/regraft.db")).size;
  expect(size()).toBeGreaterThan(8e6);

  await leaves(2 * hour, [fork]);
  await until(() => expect(size()).toBeLessThan(500_000));
  clock.advance(hour);
  await runs.signalRun({ runId: fork, name: "go" });
  expect(fromValue((await runs.waitRun({ runId: fork })).run?.output)).toBe(fromValue(large(0)));
});

test("a run whose resume is not on disk yet is not removed", async () => {
  const w = await world({ steps: [work("a", {}, { hold: true })] });
  const id = await w.start();
  await w.engine.cancel(id, "", owner);
  await w.settle();
  const [resumed, deleted] = await Promise.allSettled([w.engine.resume(id, {}, owner), w.engine.delete(id)]);
  expect([resumed.status, deleted]).toMatchObject(["fulfilled", { reason: { code: "wrong_state" } }]);
});

test.each([
  ["0s", /retention must be 1m or longer\n.*"none"/],
  [30, /30 has no unit/],
  [{ paused: "1d" }, /unknown key "paused"/],
])("the retention %j is refused", (retention, message) => {
  const { dir } = createProject({ "regraft.yaml": { retention } });
  expect(() => loadConfig({ dir }, {})).toThrow(message);
});

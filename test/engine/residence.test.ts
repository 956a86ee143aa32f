import { expect, test } from "vitest";
import { owner } from "../../src/model/actor.ts";
import { hashOf } from "../../src/model/hash.ts";
import { defineScript } from "../../src/sdk/index.ts";
import { probe, rig } from "../kernel/rig.ts";
import { until, work, world } from "./world.ts";

const waits = [
  {
    id: "sleeps",
    steps: [{ id: "nap", tool: "sleep", input: { duration: "1h" } }, work("woke", { depends_on: "nap" })],
  },
  { id: "asks", steps: [work("approved", { interrupt: { message: "go?" } })] },
  defineScript({ name: "listens", run: (_, ctx) => ctx.waitFor("go") }),
];

test.each(["time", "a restart"])("waiting runs are out of memory after %s, and wake when they should", async (how) => {
  const w = await world(waits);
  const ids: string[] = [];
  for (const workflow of ["sleeps", "asks", "listens"]) ids.push(await w.start(null, { workflow }));
  const began = w.clock.now();
  await until(async () => {
    await w.pass(2000);
    expect(w.engine.residentRuns()).toBe(0);
  });
  if (how === "a restart") await w.restart();
  for (const id of ids) expect(await w.engine.get(id)).toMatchObject({ status: "waiting" });
  expect([w.engine.residentRuns(), w.used.claim]).toEqual([0, undefined]);

  const [{ id }] = await w.engine.interrupts({ limit: 9 });
  await w.engine.answer(id, { approved: true }, owner);
  await w.engine.signal(ids[2], "go", 7);
  expect(await w.engine.wait(ids[2])).toMatchObject({ output: 7 });
  await w.pass(began + 3_599_999 - w.clock.now());
  expect(w.calls).toEqual(["approved"]);
  await w.pass(1);
  expect([w.calls, w.engine.residentRuns()]).toEqual([["approved", "woke"], 0]);
});

test("more overdue runs than one page are all taken up", async () => {
  const w = await world(waits);
  await Promise.all(Array.from({ length: 150 }, () => w.start(null, { workflow: "sleeps" })));
  await w.runtime.close(0);
  w.clock.advance(7_200_000);
  await w.restart();
  await until(() => expect(w.calls).toHaveLength(150));
});

test("a run's row follows a decision that has no events", async () => {
  const w = await world({ steps: [work("a", { for_each: "{{.input}}", limit: { rate: "1/h" } })] });
  const id = await w.start(Array.from({ length: 2500 }, (_, n) => n));
  await w.pass(2000, 3);
  expect([await w.status(id), w.engine.residentRuns()]).toEqual(["waiting", 0]);
});

test("concurrent starts with one key make one run, and another input is refused", async () => {
  const w = await world({ steps: [work("a")] });
  const start = (input, wait) => w.engine.start({ workflow: "w", input, wait, idempotencyKey: "k" }, owner);
  const runs = await Promise.all(
    Array.from({ length: 20 }, (_, n) => start(n % 3 ? { a: 1, b: 2 } : { b: 2, a: 1 }, n % 2 === 1)),
  );
  expect(new Set(runs.map(({ id }) => id)).size).toBe(1);
  expect(runs[1].status).toBe("completed");
  await w.restart();
  await expect(start({ a: 2 }, false)).rejects.toMatchObject({ code: "key_conflict" });
  await w.settle();
  expect([w.calls, w.engine.residentRuns()]).toEqual([["a"], 0]);
});

test("a key does not change how large an input may be", async () => {
  const w = await rig({ steps: [probe("a")] }, { limits: { valueBytes: 100 } });
  expect(await w.run("x".repeat(98), { idempotencyKey: "fits" })).toMatchObject({ status: "completed" });
  await expect(w.run("x".repeat(99), { idempotencyKey: "over" })).rejects.toThrow(/the input/);
});

test("a graceful stop records what ends in time, starts nothing, and costs no retry", async () => {
  const w = await world({
    steps: [work("quick", {}, { hold: true }), work("slow", {}, { hold: true }), work("next", { depends_on: "quick" })],
  });
  const id = await w.start();
  const waiting = w.engine.wait(id).catch((error) => error);
  const stopped = w.runtime.close(30_000);
  await expect(w.start()).rejects.toMatchObject({ code: "unavailable" });
  await w.finish("quick");
  await w.pass(30_000);
  await stopped;
  expect([w.calls, (await waiting).code]).toEqual([["quick", "slow"], "unavailable"]);
  await w.restart();
  await w.finish("slow");
  expect(w.calls.slice(2).toSorted()).toEqual(["next", "slow"]);
  expect(await w.engine.get(id)).toMatchObject({ status: "completed", steps: [{}, { attempts: 1 }, {}] });
});

test("a graceful stop waits for a result that the store could not take yet", async () => {
  const w = await world({ steps: [work("a", {}, { hold: true })] });
  const id = await w.start();
  w.failNext("before");
  await w.finish("a");
  const stopped = w.runtime.close(30_000);
  await w.pass(50);
  await stopped;
  expect(await w.status(id)).toBe("completed");
});

test("only an ended run can be deleted, which frees its key", async () => {
  const w = await world({ steps: [work("a", {}, { hold: true })] });
  const id = await w.start(1, { idempotencyKey: "k" });
  await expect(w.engine.delete(id)).rejects.toMatchObject({ code: "wrong_state" });
  await w.finish("a");
  const twice = await Promise.allSettled([w.engine.delete(id), w.engine.delete(id)]);
  expect(twice).toMatchObject([{ status: "fulfilled" }, { reason: { code: "unknown_run" } }]);
  await expect(w.engine.get(id)).rejects.toMatchObject({ code: "unknown_run" });
  expect(await w.start(2, { idempotencyKey: "k" })).not.toBe(id);
});

test("a large value is stored once, and goes with the last run that uses it", async () => {
  const large = "x".repeat(200_000);
  const steps = ["a", "b", "c"].map((id, n, ids) => ({ id, tool: "echo", depends_on: ids.slice(0, n).slice(-1) }));
  const w = await world({ steps, output: "{{.c}}" });
  const first = await w.start(large);
  await w.engine.wait(first);
  const { id: fork } = await w.engine.fork(first, { fromStep: "c" }, owner);
  await w.engine.wait(fork);
  expect((await w.disk.feed("")).reduce((sum, { chunk }) => sum + chunk.length, 0)).toBeLessThan(4000);
  await w.engine.delete(first);
  expect((await w.engine.get(fork)).output).toBe(large);
  expect(await w.disk.value(hashOf(JSON.stringify(large)))).toBeDefined();
  await w.engine.delete(fork);
  expect(await w.disk.value(hashOf(JSON.stringify(large)))).toBeUndefined();
});

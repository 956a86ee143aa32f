import { expect, test } from "vitest";
import { owner } from "../../src/model/actor.ts";
import { createSubscribers } from "../../src/engine/subscribers.ts";
import { work, world } from "./world.ts";

const pair = { steps: [work("a", {}, { hold: true }), work("b", { depends_on: "a" })] };
const ids = (events) => events.map(({ event }) => `${event.runId}#${event.seq}`);
async function drain(stream) {
  const found: any[] = [];
  for await (const batch of stream) found.push(...batch);
  return found;
}

test("a run's stream goes from history to live events with no gap, and ends with the run", async () => {
  const w = await world(pair);
  const runId = await w.start();
  const reading = drain(w.stream({ runId }));
  await w.settle();
  w.failNext("after");
  await w.finish("a");
  await w.pass(50);
  const events = await reading;
  expect(events.map(({ event }) => event.seq)).toEqual(events.map((_, index) => index + 1));
  expect(events.at(-1).event.type).toBe("workflow.completed");
});

test("every cursor goes on from just after its event, for one run and for all", async () => {
  const w = await world({ steps: [work("a"), work("b"), work("c", { depends_on: "a" })] });
  const [runId] = await Promise.all([w.start(), w.start()]);
  for (const request of [{ runId }, {}]) {
    const all = await w.history(request);
    expect(all.length).toBeGreaterThan(7);
    for (const [index, { cursor }] of all.entries())
      expect(ids(await w.history({ ...request, cursor }))).toEqual(ids(all.slice(index + 1)));
  }
});

test.each(["x", "999", "0,1,x", "0,1"])("the cursor %s, which was never given, is refused", async (cursor) => {
  const w = await world(pair);
  for (const runId of [await w.start(), undefined])
    await expect(w.history({ runId, cursor })).rejects.toMatchObject({ code: "invalid_request" });
});

test("a resumed run's stream goes past its old end", async () => {
  const w = await world(pair);
  const runId = await w.start();
  await w.engine.cancel(runId, "", owner);
  await w.engine.resume(runId, {}, owner);
  const reading = drain(w.stream({ runId, types: ["workflow.*"] }));
  await w.settle();
  await w.finish("a");
  expect((await reading).map(({ event }) => event.type.slice(9))).toEqual([
    "started",
    "cancelled",
    "resumed",
    "completed",
  ]);
});

test("history ends although runs keep coming", async () => {
  const w = await world({ steps: [work("a")] });
  await w.start();
  let batches = 0;
  for await (const _ of w.stream({ historyOnly: true })) if (++batches < 5) await w.start();
  expect(batches).toBe(1);
});

const bulky = { steps: [work("a", { for_each: "{{.input}}" }, { name: "big" })], output: "done" };
async function bulkyWorld() {
  let made = 0;
  const w = await world(bulky, { big: () => `${made++}`.padEnd(600_000) });
  const runId = await w.start(Array.from({ length: 10 }, (_, n) => n));
  await w.engine.wait(runId);
  return { w, runId };
}

test("a slow reader has large values read only as it gets to them, and misses none", async () => {
  const { w, runId } = await bulkyWorld();
  const before = w.used.value ?? 0;
  const stream = w.stream({ runId });
  const { value: first } = await stream.next();
  await w.settle();
  expect(w.used.value - before).toBe(2);
  const outputs = [...first, ...(await drain(stream))].map(({ event }) => event.payload.value.output?.json.length);
  expect(outputs.filter((size) => size === 600_002)).toHaveLength(10);
});

test("deleting a run fails its own unfinished stream, and not the stream over all runs", async () => {
  const { w, runId } = await bulkyWorld();
  const other = await w.start([]);
  const [own, all] = [w.stream({ runId }), w.stream({ historyOnly: true })];
  await Promise.all([own.next(), all.next()]);
  await w.engine.delete(runId);
  await expect(drain(own)).rejects.toMatchObject({ code: "unknown_run" });
  expect((await drain(all)).at(-1).event).toMatchObject({ runId: other, type: "workflow.completed" });
});

test("a stream ends quietly when its caller leaves, and with unavailable when the engine stops", async () => {
  const w = await world(pair);
  const runId = await w.start();
  const leave = new AbortController();
  const left = drain(w.stream({ runId, liveOnly: true }, leave.signal));
  const stayed = drain(w.stream({ runId })).catch((error) => error);
  await w.settle();
  leave.abort();
  expect(await left).toEqual([]);
  await w.runtime.close(0);
  expect(await stayed).toMatchObject({ code: "unavailable" });
});

test("a watcher of interrupts that missed one is told so, even after it has caught up", async () => {
  const subscribers = createSubscribers();
  const subscription = subscribers.subscribe(undefined, "interrupts", new AbortController().signal);
  for (let id = 0; id <= 100_000; id++) subscribers.committed("run", [{ id: `${id}` } as any]);
  subscription.interrupts.clear();
  await expect(subscription.news()).rejects.toMatchObject({ code: "unavailable" });
});

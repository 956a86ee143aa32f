import { expect, test } from "vitest";
import { WaitReason } from "../../src/client/index.ts";
import { refusalOf } from "../api/served.ts";
import { startFleet } from "./fleet.ts";

test("a silent worker's call goes to another under the same key, with no retry, and its late result is dropped", async () => {
  const fleet = await startFleet();
  const silent = await fleet.connect("silent");
  const runId = await fleet.start();
  const first = await silent.call();
  const live = await fleet.connect("live");
  await fleet.pings(3, live.heartbeat);
  expect((await fleet.history(runId)).map(({ event }) => event?.type)).not.toContain("step.lost");
  await fleet.pings(1, live.heartbeat);

  const second = await live.call();
  expect(second).toMatchObject({ idempotencyKey: first.idempotencyKey, attempt: 1, inputJson: '"in"' });
  expect(await refusalOf(silent.call())).toMatchObject({ status: "unavailable" });
  const back = await fleet.connect("silent", { callIds: [first.id] });
  expect(await back.next("cancel")).toMatchObject({ callId: first.id });
  expect(await back.finish(first, "late")).toBe(false);
  expect(await live.finish(second, "fresh")).toBe(true);
  expect(await fleet.end(runId)).toMatchObject({ output: "fresh", attempts: 1 });
});

test("heartbeats keep a call past its lease, also with the stream closed, and one that they leave out is lost", async () => {
  const fleet = await startFleet();
  const worker = await fleet.connect("w", { capacity: 2 });
  const [keptRun, keptCall] = [await fleet.start(), await worker.call()];
  const [droppedRun] = [await fleet.start({ at_most_once: true }), await worker.call()];
  worker.close();
  await fleet.connected(0);
  await fleet.pings(10, () => worker.heartbeat(keptCall));
  expect((await fleet.end(droppedRun)).error?.code).toBe("outcome_unknown");
  expect(await worker.finish(keptCall, 1)).toBe(true);
  expect((await fleet.end(keptRun)).output).toBe(1);
});

test("a worker that connects again keeps the calls that it lists, and loses the rest at once", async () => {
  const fleet = await startFleet();
  const before = await fleet.connect("w", { capacity: 2 });
  const [keptRun, kept] = [await fleet.start(), await before.call()];
  const [, dropped] = [await fleet.start(), await before.call()];
  const after = await fleet.connect("w", { capacity: 2, callIds: [kept.id] });
  expect(await refusalOf(before.call())).toMatchObject({ code: "duplicate_id" });
  expect((await after.call()).idempotencyKey).toBe(dropped.idempotencyKey);
  await after.finish(kept, "kept");
  expect((await fleet.end(keptRun)).output).toBe("kept");
});

test("a call that five workers have lost fails its attempt", async () => {
  const fleet = await startFleet();
  let worker = await fleet.connect("w");
  const runId = await fleet.start();
  for (let death = 0; death < 5; death++) {
    await worker.call();
    worker = await fleet.connect("w");
  }
  expect((await fleet.end(runId)).error).toMatchObject({ code: "crashed", message: expect.stringMatching(/5 times/) });
});

test("waiting for room does not count against the timeout, and a timeout reaches the worker", async () => {
  const fleet = await startFleet();
  const worker = await fleet.connect("w");
  await fleet.start({ timeout: "none" });
  const blocker = await worker.call();
  const runId = await fleet.start({ timeout: "7s" });
  await fleet.event(runId, "step.queued");
  await fleet.pings(6, () => worker.heartbeat(blocker));
  await worker.finish(blocker, null);
  const call = await worker.call();
  await fleet.event(runId, "step.dequeued");

  await fleet.pings(2, () => worker.heartbeat(call));
  expect(await worker.next("cancel")).toMatchObject({ callId: call.id, reason: expect.stringMatching(/timed out/) });
  expect(await worker.finish(call, "late")).toBe(false);
  expect((await fleet.end(runId)).error?.code).toBe("timeout");
});

test("a cancelled call that goes on holds up the step's next attempt for one lease", async () => {
  const fleet = await startFleet();
  const worker = await fleet.connect("w", { capacity: 2 });
  const runId = await fleet.start({ timeout: "none" });
  const stubborn = await worker.call();
  await fleet.client.runs.cancelRun({ runId });
  await worker.next("cancel");
  await fleet.client.runs.resumeRun({ runId });
  await fleet.event(runId, "step.started", 2);
  const calls = async () => (await fleet.client.plugins.listPlugins({})).workers[0]!.calls;
  await fleet.pings(3, () => worker.heartbeat(stubborn));
  expect(await calls()).toBe(1);
  await fleet.pings(1, () => worker.heartbeat(stubborn));
  expect((await worker.call()).idempotencyKey).toBe(stubborn.idempotencyKey);
});

test("a call that no worker got outlasts its workers and a restart, at_most_once or not, until start_timeout", async () => {
  const fleet = await startFleet();
  const worker = await fleet.connect("w");
  const [, blocker] = [await fleet.start(), await worker.call()];
  const patient = await fleet.start({ at_most_once: true });
  await fleet.event(patient, "step.queued");
  worker.close();
  await fleet.event(patient, "step.waiting");
  await worker.finish(blocker, null);

  await fleet.restart();
  const hasty = await fleet.start({ start_timeout: "1m" });
  await fleet.event(hasty, "step.waiting");
  expect((await fleet.client.runs.getRun({ runId: hasty })).run?.steps[0]?.waitReason).toBe(WaitReason.PLUGIN);
  fleet.clock.advance(60_000);
  expect((await fleet.end(hasty)).error?.code).toBe("start_timeout");

  const next = await fleet.connect("next");
  await next.finish(await next.call(), "done");
  expect(await fleet.end(patient)).toMatchObject({ output: "done", attempts: 1 });
});

test("a result from before a restart is taken, even if another worker is back first", async () => {
  const fleet = await startFleet();
  const holder = await fleet.connect("holder");
  const runId = await fleet.start();
  const call = await holder.call();
  await fleet.restart();

  const other = await fleet.connect("other", { callIds: [call.id] });
  await other.next("cancel");
  expect(await other.finish(call, "stolen")).toBe(false);
  await fleet.event(runId, "step.queued");
  const early = fleet.client.workers.finishCall({ worker: "holder", callId: call.id });
  expect(await refusalOf(early)).toMatchObject({ status: "unavailable" });
  const back = await fleet.connect("holder", { callIds: [call.id] });
  expect(await back.finish(call, "once")).toBe(true);
  expect(await fleet.end(runId)).toMatchObject({ output: "once", attempts: 1 });
});

test("after a restart, a call is made again if its worker stays away for a lease", async () => {
  const fleet = await startFleet();
  const holder = await fleet.connect("holder");
  const runId = await fleet.start();
  const call = await holder.call();
  await fleet.restart();
  const other = await fleet.connect("other");
  await fleet.event(runId, "step.queued");
  await fleet.pings(4, other.heartbeat);
  expect((await other.call()).idempotencyKey).toBe(call.idempotencyKey);
});

test("after a restart, a worker is told to drop a call whose input has changed, or whose run has ended", async () => {
  const fleet = await startFleet();
  await fleet.client.admin.setSecret({ name: "KEY", value: "the-old-value" });
  const before = await fleet.connect("w", { capacity: 2 });
  const [, changed] = [await fleet.start({ input: "{{.secrets.KEY}}" }), await before.call()];
  const [onceRun, ended] = [await fleet.start({ at_most_once: true }), await before.call()];
  await fleet.client.admin.setSecret({ name: "KEY", value: "the-new-value" });
  await fleet.restart();

  const after = await fleet.connect("w", { capacity: 2, callIds: [changed.id, ended.id] });
  expect(await after.next("cancel")).toMatchObject({ callId: changed.id });
  expect(await after.finish(changed, "stale")).toBe(false);
  const again = await after.call();
  expect(again.inputJson).toBe('"the-new-value"');
  await fleet.pings(4, () => after.heartbeat(again, ended));
  expect(await after.next("cancel")).toMatchObject({ callId: ended.id });
  expect((await fleet.end(onceRun)).error?.code).toBe("outcome_unknown");
});

import { timestampMs } from "@bufbuild/protobuf/wkt";
import { expect, onTestFinished, test } from "vitest";
import { createManualClock } from "../../../src/model/clock.ts";
import { createEngine } from "../../../src/runtime/create-engine.ts";
import { work, world } from "../world.ts";

const [second, minute, hour] = [1000, 60_000, 3_600_000];
const timeOf = (stamp) => new Date(timestampMs(stamp)).toISOString().slice(11, 16);

/** Its step is named by the scheduled hour and minute. The clock starts at midnight. */
const timed = (trigger, hold = false) => ({
  id: "w",
  triggers: [trigger].flat().map((each) => ({ cron: "0 * * * *", ...each })),
  steps: [work("a", { timeout: "none" }, { name: "{{.input}}{{ trigger.scheduled_at.substring(11, 16) }}", hold })],
});

async function scheduled(trigger = {}, hold = false) {
  const w = await world([]);
  w.edit = async (document) => {
    await w.runtime.catalog.register({ file: "w", document });
    await w.settle();
  };
  w.skips = async () =>
    (await w.history({ types: ["trigger.skipped"] })).map(({ event: { payload } }) => {
      const { reason, first, last } = payload.value;
      return `${reason} ${timeOf(first)}-${timeOf(last)}`;
    });
  w.away = async (time) => {
    await w.runtime.close(0);
    w.clock.advance(time);
    await w.restart();
    await w.pass(second, 4);
  };
  await w.edit(timed(trigger, hold));
  return w;
}

test("it fires at each time, not before, under a named starter", async () => {
  const w = await scheduled({ timezone: "Asia/Kolkata" });
  await w.pass(30 * minute - 1);
  expect(w.calls).toEqual([]);
  await w.pass(1);
  await w.pass(hour);
  expect(w.calls).toEqual(["00:30", "01:30"]);
  expect(await w.engine.list({ limit: 1 })).toMatchObject([{ startedBy: "trigger:cron" }]);
});

test.each([
  ["latest", ["03:00"], ["missed 01:00-02:00"]],
  ["skip", [], ["missed 01:00-03:00"]],
  ["all", ["01:00", "02:00", "03:00"], []],
])("missed: %s, after a restart and after a step of the clock", async (missed, calls, skips) => {
  const restarted = await scheduled({ missed });
  await restarted.away(3 * hour + 10 * second);
  const stepped = await scheduled({ missed });
  await stepped.pass(3.5 * hour);
  await stepped.pass(second, 4);
  for (const w of [restarted, stepped]) expect([w.calls, await w.skips()]).toEqual([calls, skips]);
});

test("missed: all makes up for the latest hundred", async () => {
  const w = await scheduled({ cron: "* * * * *", missed: "all", overlap: "allow" });
  await w.away(24 * 365 * hour);
  expect([w.calls.length, w.calls.at(-1), await w.skips()]).toEqual([100, "00:00", ["missed 00:01-22:20"]]);
});

test.each([
  ["skip", ["01:00"], ["01:00"], ["overlap 02:00-02:00", "overlap 03:00-03:00"]],
  ["allow", ["01:00", "02:00", "03:00"], ["01:00", "02:00", "03:00"], []],
  ["queue", ["01:00"], ["01:00", "02:00"], []],
])("overlap: %s", async (overlap, during, after, skips) => {
  const w = await scheduled({ overlap }, true);
  await w.pass(hour, 3);
  expect(w.calls).toEqual(during);
  await w.finish("01:00");
  await w.pass(second, 2);
  expect([w.calls, await w.skips()]).toEqual([after, skips]);
});

test("queued firings outlast a restart and an edit, and are reported if their trigger goes", async () => {
  const w = await scheduled({ overlap: "queue", missed: "skip" }, true);
  await w.pass(hour, 3);
  await w.restart();
  await w.edit(timed({ cron: "30 * * * *", overlap: "queue" }, true));
  await w.finish("01:00");
  await w.pass(second);
  await w.edit(timed([], true));
  expect([w.calls, await w.skips()]).toEqual([["01:00", "01:00", "02:00"], ["removed 03:00-03:00"]]);
});

test("an edit at the very time of a firing neither loses nor doubles it", async () => {
  const w = await scheduled();
  const { now } = w.clock;
  // The time has come, but its timer has not gone off.
  w.clock.now = () => now() + hour;
  await w.edit(timed({ cron: "0,30 * * * *", input: "new " }));
  await w.edit(timed({ cron: "0 1 * * *", input: "newer " }));
  w.clock.now = now;
  await w.pass(hour, 2);
  expect(w.calls).toEqual(["new 01:00"]);
});

test("a new, changed or restored trigger does not fire for the past", async () => {
  const w = await scheduled({ cron: "0 9 * * *", missed: "all" });
  await w.pass(5.5 * hour);
  await w.edit(timed({ missed: "all" }));
  await w.runtime.catalog.remove("w");
  await w.pass(2 * hour);
  await w.edit(timed({ missed: "all" }));
  await w.pass(0.5 * hour);
  expect([w.calls, await w.skips()]).toEqual([["08:00"], []]);
});

test("triggers with one pattern each fire, and `when` holds one back", async () => {
  const w = await scheduled([{ input: "eu " }, { input: "us " }, { input: "no ", when: "trigger.timezone != 'UTC'" }]);
  await w.pass(hour);
  expect(w.calls).toEqual(["eu 01:00", "us 01:00"]);
});

test.each(["before", "after"])(
  "a commit that fails %s it is written gives one run, also over a restart",
  async (when) => {
    const w = await scheduled({ missed: "skip" });
    w.failNext(when);
    await w.pass(hour);
    await w.away(10 * minute);
    expect([w.failures, w.calls, await w.skips()]).toEqual([1, ["01:00"], []]);
  },
);

test("a clock that is set back repeats nothing, and one that was years ahead does not end the schedule", async () => {
  const w = await scheduled();
  await w.pass(hour, 2);
  await w.away(-1.5 * hour);
  await w.pass(hour, 3);
  expect(w.calls).toEqual(["01:00", "02:00", "03:00"]);
  await w.away(1000 * 24 * hour + hour);
  await w.away(-1000 * 24 * hour);
  await w.pass(hour);
  expect(w.calls.slice(3)).toEqual(["04:00", "05:00"]);
});

test("a firing whose run is refused is reported, and the next is tried", async () => {
  const w = await scheduled();
  await w.edit({ ...timed({}), input_schema: { type: "string" } });
  await w.pass(hour, 2);
  expect(await w.skips()).toEqual(["refused 01:00-01:00", "refused 02:00-02:00"]);
});

test("engines that share a store start one run for each firing", async () => {
  const w = await world([]);
  const clock = createManualClock();
  const workflows = [{ name: "s", triggers: [{ cron: "0 * * * *", overlap: "allow" }], run: () => null }];
  const engines = await Promise.all([1, 2, 3].map(() => createEngine({ store: w.disk, clock, workflows })));
  onTestFinished(async () => void (await Promise.all(engines.map((engine) => engine.close()))));
  for (const count of [1, 2, 3]) {
    clock.advance(hour);
    const places = async () => JSON.parse((await w.disk.records("timetable"))[0].text).places;
    await expect.poll(places).toMatchObject([{ through: clock.now(), pending: [] }]);
    expect(await w.disk.listRuns({ limit: 10 })).toHaveLength(count);
  }
});

import { expect, test } from "vitest";
import { lastFirings, scheduleOf } from "../../src/model/cron.ts";

const [minute, hour] = [60_000, 3_600_000];

function firings(pattern, zone, from, count) {
  const next = scheduleOf(pattern, zone);
  let at = Date.parse(from);
  return Array.from({ length: count }, () => new Date((at = next(at))).toISOString().slice(5, 16));
}

test("a skipped local time fires as the clocks change, and a repeated one the first time", () => {
  const berlin = (from) => firings("30 2 * * *", "Europe/Berlin", from, 3);
  expect(berlin("2030-03-30T00:00Z")).toEqual(["03-30T01:30", "03-31T01:00", "04-01T00:30"]);
  expect(berlin("2030-10-26T00:00Z")).toEqual(["10-26T00:30", "10-27T00:30", "10-28T01:30"]);
});

const patterns = {
  "30 2 * * *": (h, m) => h === 2 && m === 30,
  "0 0 * * *": (h, m) => h === 0 && m === 0,
  "45 23 * * *": (h, m) => h === 23 && m === 45,
  "0 1-3 * * *": (h, m) => h >= 1 && h <= 3 && m === 0,
  "*/20 2 * * *": (h, m) => h === 2 && m % 20 === 0,
  "0 */2 * * *": (h, m) => h % 2 === 0 && m === 0,
  "*/15 * * * *": (_, m) => m % 15 === 0,
  "50 * * * *": (_, m) => m === 50,
};

test.each([
  ["Europe/Berlin", "2030-03-31T01:00Z"],
  ["Europe/Berlin", "2030-10-27T01:00Z"],
  ["America/New_York", "2030-03-10T07:00Z"],
  ["America/New_York", "2030-11-03T06:00Z"],
  ["America/Santiago", "2024-04-07T03:00Z"],
  ["America/Santiago", "2024-09-08T04:00Z"],
  ["Australia/Lord_Howe", "2030-04-06T15:00Z"],
  ["Australia/Lord_Howe", "2030-10-05T15:30Z"],
  ["Antarctica/Troll", "2030-10-27T01:00Z"],
  ["Pacific/Apia", "2011-12-30T10:00Z"],
])("around the change in %s at %s, it fires as someone who watches the wall clock would", (timeZone, change) => {
  const step = 5 * minute;
  const format = new Intl.DateTimeFormat("sv", { timeZone, dateStyle: "short", timeStyle: "short" });
  const times = Array.from({ length: 12 * 34 }, (_, index) => Date.parse(change) - 4 * hour + index * step);
  const walls = times.map((time) => Date.parse(`${format.format(time).replace(" ", "T")}Z`));
  expect(walls[48] - walls[47]).not.toBe(step);
  for (const [pattern, rule] of Object.entries(patterns)) {
    const matches = (wall) => rule(new Date(wall).getUTCHours(), new Date(wall).getUTCMinutes());
    let shown = walls[0];
    const expected = times.filter((_, index) => {
      let fires = pattern.split(" ")[1] === "*" && matches(walls[index]);
      while (shown < walls[index]) fires = matches((shown += step)) || fires;
      return fires;
    });
    const next = scheduleOf(pattern, timeZone);
    const probes = times.slice(0, 96);
    expect(probes.map(next), pattern).toEqual(probes.map((time) => expected.find((at) => at > time)));
  }
});

test("the last firings of ten years are found without a walk through them", () => {
  const everySecond = scheduleOf("* * * * * *", "UTC");
  let calls = 0;
  const next = (at) => (calls++, everySecond(at));
  const until = Date.UTC(2040, 0, 1);
  expect(lastFirings(next, Date.UTC(2030, 0, 1), until + 999, 3)).toEqual([until - 2000, until - 1000, until]);
  expect(calls).toBeLessThan(100);
  expect(lastFirings(next, until - 1000, until, 3)).toEqual([until]);
  expect(lastFirings(next, until, until + 999, 3)).toEqual([]);
});

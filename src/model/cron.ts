import { createRequire } from "node:module";
import { once } from "./once.ts";
import { timeZoneOf } from "./time-zone.ts";

/** The first firing after a time, on a whole second, or Infinity if there is none. */
export type Schedule = (after: number) => number;

const croner = once((): typeof import("croner") => createRequire(import.meta.url)("croner"));

/**
 * Throws for a faulty pattern or zone. A local time that the clocks skip fires as they change, and one that they repeat
 * fires the first time. A pattern for every hour is an interval, and goes on through the repeated hour.
 *
 * Croner only matches local times here. With its own time zones, `0 1-3 * * *` fires twice at a repeated 02:00, and
 * a pattern with a step can pass over a skipped time altogether.
 */
export function scheduleOf(pattern: string, timezone: string): Schedule {
  const { Cron, CronPattern } = croner();
  const everyHour = new CronPattern(pattern).hour.every(Boolean);
  const cron = new Cron(pattern, { utcOffset: 0 });
  const shiftNear = timeZoneOf(timezone);
  const nextLocal = (local: number): number => cron.nextRun(new Date(local))?.getTime() ?? Infinity;

  function firstInstantOf(local: number): number {
    if (local === Infinity) return local;
    const { at, before, after } = shiftNear(local);
    return local - before < at ? local - before : Math.max(at, local - after);
  }

  return (time) => {
    const { at, before, after } = shiftNear(time);
    const latestShown = time < at ? time + before : Math.max(time + after, at + before - 1);
    const first = firstInstantOf(nextLocal(latestShown));
    if (!everyHour || after >= before) return first;
    const repeated = nextLocal(Math.max(time, at - 1) + after);
    return repeated < at + before ? Math.min(first, repeated - after) : first;
  };
}

/** The last `count` firings in `(after, until]`, oldest first. It halves the span, so years cost little more than days. */
export function lastFirings(next: Schedule, after: number, until: number, count: number): number[] {
  const first = next(after);
  const firings: number[] = [];
  for (let end = until; first <= end && firings.length < count;) {
    let found = first;
    for (let bound = end; bound - found >= 1000;) {
      const middle = Math.floor((found + bound) / 2);
      const later = next(middle);
      if (later <= end) found = later;
      else bound = middle;
    }
    firings.unshift(found);
    end = found - 1;
  }
  return firings;
}

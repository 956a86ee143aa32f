import type { Clock } from "../model/clock.ts";
import type { Logger } from "../model/logger.ts";
import { endStatuses, type Retention } from "../model/retention.ts";
import type { RunHead, Store } from "../store/store.ts";

const period = 60_000;
/** A transaction removes at most this many runs and, unless it is a single run, this many events. */
const batch = { runs: 100, events: 2000 };

interface Dependencies {
  readonly store: Store;
  readonly clock: Clock;
  readonly logger: Logger;
  readonly retention?: Retention | undefined;
  /** Removes those of the runs that are not in use and have not changed, and gives their ids. */
  remove(runs: readonly RunHead[]): Promise<string[]>;
}

function firstBatch(runs: readonly RunHead[]): RunHead[] {
  let events = 0;
  return runs.filter(({ seq }, index) => (events += seq) <= batch.events || index === 0);
}

/**
 * Every minute, removes the runs whose time is up and gives their room back, and that of runs deleted by hand. It has
 * one small request with the store at a time, so commits take turns with it. The result stops it.
 */
export function startRetention({ store, clock, logger, retention = {}, remove }: Dependencies): () => Promise<void> {
  let stopped = false;
  let round: Promise<void> | undefined;

  async function expire(status: keyof Retention, before: number): Promise<void> {
    let runs = 0;
    for (let more = true; more && !stopped;) {
      const { length } = await remove(firstBatch(await store.endedBefore(status, before, batch.runs)));
      runs += length;
      more = length > 0;
    }
    if (runs > 0) logger.info({ runs, status }, "retention removed runs");
  }

  async function sweep(): Promise<void> {
    const now = clock.now();
    try {
      for (const status of endStatuses) {
        const kept = retention[status] ?? Infinity;
        if (kept < Infinity) await expire(status, now - kept);
      }
      for (let more = true; more && !stopped;) more = await store.shrink();
    } catch (error) {
      logger.warn({ err: error }, "old runs could not be cleared away; the next try is in a minute");
    }
    if (!stopped) cancel = scheduleAfter(now);
  }

  const scheduleAfter = (time: number): (() => void) => clock.at(time + period, () => void (round = sweep()));
  let cancel = scheduleAfter(clock.now());
  return async () => {
    stopped = true;
    cancel();
    await round;
  };
}

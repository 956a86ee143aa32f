import { wakeTimeOf } from "../kernel/views.ts";
import type { Clock } from "../model/clock.ts";
import type { Logger } from "../model/logger.ts";
import type { Store, Wake } from "../store/store.ts";
import type { Driver } from "./driver.ts";
import type { Resident } from "./resident.ts";

/** How often the sweeper goes round, and so about how long an idle run stays in memory. */
const period = 2000;
/** A run is in memory this long before its timer, which then fires on time. */
const lead = 2 * period;
const loadsAtOnce = 64;

interface Dependencies {
  readonly store: Store;
  readonly clock: Clock;
  readonly logger: Logger;
  readonly driver: Driver;
  /** Called on every round. */
  tidy(): void;
}

function isIdle({ run, open, committing, setback }: Resident, now: number): boolean {
  if (open ?? committing ?? setback) return false;
  return run.at + period <= now && (wakeTimeOf(run) ?? Infinity) > now + lead + period;
}

/** Moves idle runs out of memory, and those whose time is near into it. The result stops it. */
export function startSweeper({ store, clock, logger, driver, tidy }: Dependencies): () => Promise<void> {
  let stopped = false;
  let cancel: (() => void) | undefined;

  async function wakeDueRuns(until: number): Promise<void> {
    for (let after: Wake | undefined; !stopped;) {
      const due = await store.due(until, loadsAtOnce, after);
      const absent = due.filter(({ runId }) => !driver.residents.has(runId) && !driver.shelved.has(runId));
      await Promise.all(
        absent.map(({ runId }) =>
          driver
            .adopt(runId)
            .catch((error: unknown) => logger.error({ err: error, run: runId }, "a run could not be read")),
        ),
      );
      if (due.length < loadsAtOnce) return;
      after = due.at(-1);
    }
  }

  async function sweep(): Promise<void> {
    const now = clock.now();
    for (const resident of driver.residents.values())
      if (isIdle(resident, now)) driver.evict(resident, "the run is waiting");
    tidy();
    await wakeDueRuns(now + lead).catch((error: unknown) =>
      logger.error({ err: error }, "the store could not be read"),
    );
    if (!stopped) cancel = clock.at(now + period, () => void (round = sweep()));
  }

  let round = sweep();
  return async () => {
    stopped = true;
    cancel?.();
    await round;
  };
}

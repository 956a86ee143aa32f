import type { Clock } from "../model/clock.ts";
import type { Driver } from "./driver.ts";
import type { Place } from "./limiter.ts";
import { hasCode } from "./refusals.ts";

/** Takes places from the limiter to their runs, which may have left memory. */
export interface Usher {
  show(place: Place): void;
  stop(): void;
}

const retryDelay = 1000;

/** Nothing else wakes a queued run, so this keeps trying while the store is away. `forfeit` is for a run that cannot be had. */
export function createUsher(clock: Clock, driver: Driver, forfeit: (runId: string) => void): Usher {
  const retries = new Set<() => void>();
  let stopped = false;

  function retry(place: Place): void {
    const cancel = clock.at(clock.now() + retryDelay, () => {
      retries.delete(cancel);
      show({ ...place, until: place.until && place.until + retryDelay });
    });
    retries.add(cancel);
  }

  function show(place: Place): void {
    const { runId, node, key, until } = place;
    driver.adopt(runId).then(
      (resident) => driver.report(resident, { type: "permit", node, key, until }),
      (error: unknown) => {
        if (stopped) return;
        if (hasCode(error, "unavailable")) retry(place);
        else forfeit(runId);
      },
    );
  }

  return {
    show,
    stop() {
      stopped = true;
      for (const cancel of retries) cancel();
    },
  };
}

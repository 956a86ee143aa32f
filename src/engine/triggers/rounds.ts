import type { Clock } from "../../model/clock.ts";

/** A task that is done again and again, one round at a time. */
export interface Rounds {
  /** Does a round as soon as the one under way has ended, and resolves after it. */
  now(): Promise<void>;
  stop(): Promise<void>;
}

const retryDelay = 1000;

/** `round` gives the time of the next, or Infinity. After a failure it is tried again, and `failed` hears of each new kind. */
export function createRounds(clock: Clock, round: () => Promise<number>, failed: (error: unknown) => void): Rounds {
  let latest = Promise.resolve();
  let cancel: (() => void) | undefined;
  let stopped = false;
  let trouble: string | undefined;

  async function go(): Promise<void> {
    cancel?.();
    if (stopped) return;
    let next: number;
    try {
      next = await round();
      trouble = undefined;
    } catch (error) {
      if (!stopped && trouble !== String(error)) failed(error);
      trouble = String(error);
      next = clock.now() + retryDelay;
    }
    if (!stopped && next !== Infinity) cancel = clock.at(next, () => void now());
  }

  const now = (): Promise<void> => (latest = latest.then(go));
  return {
    now,
    stop() {
      stopped = true;
      cancel?.();
      return latest;
    },
  };
}

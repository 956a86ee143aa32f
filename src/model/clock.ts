/** Time, in milliseconds since 1970. Tests supply one that they move by hand. */
export interface Clock {
  now(): number;
  /** Calls `task` once `time` has come, never synchronously. The result cancels that. */
  at(time: number, task: () => void): () => void;
}

/** Timers follow a clock that stops while the machine sleeps, so a long wait looks at the time again this often. */
const longestTimer = 60_000;

export const systemClock: Clock = {
  now: () => Date.now(),
  at(time, task) {
    const arm = (): NodeJS.Timeout => setTimeout(check, Math.max(0, Math.min(time - Date.now(), longestTimer)));
    const check = (): void => {
      if (Date.now() >= time) task();
      else timer = arm();
    };
    let timer = arm();
    return () => clearTimeout(timer);
  },
};

/** A clock that stands still until it is told to move. */
export interface ManualClock extends Clock {
  /** Moves time on, and calls the tasks that come due, in order. */
  advance(milliseconds: number): void;
}

export function createManualClock(start = Date.UTC(2030, 0, 1)): ManualClock {
  let now = start;
  const timers = new Set<{ time: number; task: () => void }>();
  const fire = (): void => {
    for (const timer of [...timers].filter(({ time }) => time <= now).toSorted((a, b) => a.time - b.time)) {
      if (timers.delete(timer)) timer.task();
    }
  };
  return {
    now: () => now,
    at(time, task) {
      const timer = { time, task };
      timers.add(timer);
      if (time <= now) setImmediate(fire);
      return () => void timers.delete(timer);
    },
    advance(milliseconds) {
      now += milliseconds;
      fire();
    },
  };
}

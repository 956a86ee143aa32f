import type { Call } from "./host.ts";

/** Keeps an attempt from overlapping aborted ones: those with its idempotency key or, for a clean-up, its run's id. */
export interface KeyLocks {
  /** The result releases the key, the first time that it is called. */
  hold(key: string): () => void;
  /** Calls `start` now if the key is free, and otherwise once it is. */
  whenFree(key: string, start: () => Call): Call;
}

export function createKeyLocks(): KeyLocks {
  const locks = new Map<string, { holders: Set<() => void>; waiting: Set<() => void> }>();

  return {
    hold(key) {
      const lock = locks.get(key) ?? { holders: new Set(), waiting: new Set() };
      locks.set(key, lock);
      const release = (): void => {
        if (!lock.holders.delete(release) || lock.holders.size > 0) return;
        locks.delete(key);
        for (const start of lock.waiting) start();
      };
      lock.holders.add(release);
      return release;
    },
    whenFree(key, start) {
      const lock = locks.size === 0 ? undefined : locks.get(key);
      return lock ? postpone(lock.waiting, start) : start();
    },
  };
}

/** A call that begins when its entry in `waiting` is run, and is then told all that it has missed. */
export function postpone(waiting: Set<() => void>, start: () => Call): Call {
  const missed = new Set<() => void>();
  let call: Call | undefined;
  const begin = (): void => {
    call = start();
    for (const catchUp of missed) catchUp();
    missed.clear();
  };
  waiting.add(begin);

  const postponed: Call = {
    abort(reason) {
      waiting.delete(begin);
      call?.abort(reason);
    },
    deliver(delivery) {
      if (call) call.deliver(delivery);
      else missed.add(() => postponed.deliver(delivery));
    },
    inline(request, listener) {
      return call ? call.inline(request, listener) : postpone(missed, () => postponed.inline(request, listener));
    },
  };
  return postponed;
}

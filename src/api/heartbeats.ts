import type { Clock } from "../model/clock.ts";

/** Well inside the minute after which common proxies drop a silent connection. */
export const heartbeatInterval = 15_000;

/** The source's items, and `undefined` each time it has been silent for a while. The source must end by its own signal. */
export async function* withHeartbeats<Item>(
  source: AsyncIterable<Item>,
  clock: Clock,
): AsyncIterable<Item | undefined> {
  const items = source[Symbol.asyncIterator]();
  try {
    for (let next = items.next(); ;) {
      let cancel: (() => void) | undefined;
      const silence = new Promise<undefined>((resolve) => {
        cancel = clock.at(clock.now() + heartbeatInterval, () => resolve(undefined));
      });
      const result = await Promise.race([next, silence]).finally(cancel);
      if (result?.done) return;
      yield result?.value;
      if (result) next = items.next();
    }
  } finally {
    // Not awaited: after a heartbeat, this queues behind a `next` that only the signal can end.
    items.return?.().catch(() => {});
  }
}

import type { Call, CallListener } from "./host.ts";
import { postpone } from "./key-locks.ts";

/** Starts a call that needs a process of its own, now or when its turn comes. */
export type Quarantine = (listener: CallListener, start: (listener: CallListener) => Call) => Call;

/** Every call in a process that crashes is a suspect, and a thousand suspects must not become a thousand processes. */
export function createQuarantine(places = 16): Quarantine {
  const inside = new Set<() => void>();
  const waiting = new Set<() => void>();

  const enter: Quarantine = (listener, start) => {
    function leave(): void {
      const [next] = waiting;
      if (inside.delete(leave) && next && waiting.delete(next)) next();
    }
    inside.add(leave);
    const call = start({
      ...listener,
      ended(outcome) {
        leave();
        listener.ended(outcome);
      },
      said(messages) {
        // A function that waits for its calls gives up its place, since they may need one.
        if (messages.some(({ type }) => type === "idle" || type === "call")) leave();
        listener.said(messages);
      },
    });
    return {
      ...call,
      abort(reason) {
        call.abort(reason);
        leave();
      },
    };
  };

  return (listener, start) =>
    inside.size < places ? enter(listener, start) : postpone(waiting, () => enter(listener, start));
}

import type { Delivery, FunctionMessage, History } from "../../model/calls.ts";

type CallMessage = Extract<FunctionMessage, { type: "call" }>;
type Settle = (delivery: Delivery) => void;

/** Matches what a function does with what its history says it did. It knows nothing of time or promises. */
export interface Ledger {
  call(message: CallMessage, settle: Settle): void;
  /** Whether the history has a result for this key that is no failure. */
  succeeded(key: string): boolean;
  /** A remark or a `spend`. */
  say(message: FunctionMessage): void;
  deliver(delivery: Delivery): void;
  /** Whether `take` has a result to give. */
  ready(): boolean;
  /** Gives the next result to its call. */
  take(): void;
  /** The messages that may be sent now, which it then forgets. */
  drain(): FunctionMessage[];
  /** The `idle` message, if the function can only wait and has not said so yet. */
  idle(): FunctionMessage | undefined;
  /** True until every recorded call that must be claimed has been. */
  behind(): boolean;
  /** Whether any call has yet to be given its result. */
  expecting(): boolean;
  /** Rises whenever the function gets further through its history. */
  progress(): number;
  /** Names the first call that was not claimed, and the first that was made in its place. */
  mismatch(): { readonly expected: string; readonly made: string | undefined };
}

export function createLedger(history: History): Ledger {
  const optional = new Set(history.optional);
  const unclaimed = new Map<string, string>();
  for (const { key, label } of history.calls) if (!optional.has(key)) unclaimed.set(key, label);
  const outstanding = new Map<string, Settle>();
  const queue: (Delivery | undefined)[] = [...history.deliveries];
  const successes = new Set<string>();
  for (const { key, fault } of history.deliveries) if (!fault) successes.add(key);
  let taken = 0;
  /** The results of optional calls whose turn came before their claim, and those of them claimed since. */
  const setAside = new Map<string, Delivery>();
  const late = new Set<Delivery>();
  let calls = 0;
  let outbox: FunctionMessage[] = [];
  /** Everything in the outbox before this index is a call, or a remark that must be sent. */
  let kept = 0;
  let lastIdle = "";

  const next = (): Delivery | undefined => {
    if (late.size > 0) for (const delivery of late) return delivery;
    for (let head = queue[taken]; head; head = queue[taken]) {
      if (outstanding.has(head.key)) return head;
      if (!optional.has(head.key)) return undefined;
      setAside.set(head.key, head);
      queue[taken++] = undefined;
    }
    return undefined;
  };

  return {
    call(message, settle) {
      const { key } = message;
      calls++;
      outstanding.set(key, settle);
      if (unclaimed.delete(key)) {
        // Messages are recorded in order, so the remarks before a recorded call are recorded too, unless other code
        // made that call. A recorded result proves no such thing: it may have come while the function was away.
        if (optional.size === 0) outbox.length = kept;
        return;
      }
      const delivery = setAside.get(key);
      if (delivery) late.add(delivery);
      setAside.delete(key);
      kept = outbox.push(message);
    },
    succeeded: (key) => successes.has(key),
    say: (message) => void outbox.push(message),
    deliver: (delivery) => void queue.push(delivery),
    ready: () => next() !== undefined,
    take() {
      const delivery = next();
      if (!delivery) return;
      if (!late.delete(delivery)) queue[taken++] = undefined;
      const settle = outstanding.get(delivery.key);
      outstanding.delete(delivery.key);
      settle?.(delivery);
    },
    drain() {
      if (unclaimed.size > 0) return [];
      const messages = outbox;
      outbox = [];
      kept = 0;
      return messages;
    },
    idle() {
      if (unclaimed.size > 0 || outstanding.size === 0 || next() || taken < queue.length) return undefined;
      const state = `${taken} ${calls}`;
      if (state === lastIdle) return undefined;
      lastIdle = state;
      return { type: "idle", delivered: taken };
    },
    behind: () => unclaimed.size > 0,
    expecting: () => outstanding.size > 0,
    progress: () => taken - unclaimed.size,
    mismatch() {
      const [expected = ""] = unclaimed.values();
      const made = outbox.find(
        (message): message is CallMessage => message.type === "call" && !optional.has(message.key),
      );
      return { expected, made: made && describe(made) };
    },
  };
}

/** A long input is left out rather than cut, because part of a secret would escape masking. */
function describe({ call, input }: CallMessage): string {
  const name = call.name === call.kind ? call.kind : `${call.kind} "${call.name}"`;
  const text = JSON.stringify(input);
  return input === null || text.length > 200 ? name : `${name} with ${text}`;
}

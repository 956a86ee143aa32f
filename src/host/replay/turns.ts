import type { Clock } from "../../model/clock.ts";
import type { FunctionSetup } from "../function.ts";
import type { Ledger } from "./ledger.ts";

/**
 * A function that is behind its history may be waiting for something real, such as an import. It gets this many waits
 * of this length. They are many and short so that time in which the process could do nothing hardly counts.
 */
export const grace = { waits: 30, milliseconds: 100 } as const;

/** A script that has no call to wait for gets this many of those waits. */
export const strandedWaits = 300;

export interface Turns {
  /** Runs user code as a turn of its own. */
  begin(resume: () => void): void;
  /** There is something new in the ledger. */
  readonly wake: () => void;
  /** Starts no more turns, and sends nothing more. */
  stop(): void;
}

interface TurnsOptions {
  readonly ledger: Ledger;
  readonly setup: Pick<FunctionSetup, "send" | "turn" | "script">;
  readonly clock: Clock;
  /** The grace is over, and the function is still behind. */
  readonly stalled: () => void;
  /** A script has waited too long for something that is no call. */
  readonly stranded: () => void;
}

/** Gives a function one result for each turn of the event loop, and sends what it says as each turn ends. */
export function createTurns({ ledger, setup, clock, stalled, stranded }: TurnsOptions): Turns {
  let open = false;
  let stopped = false;
  let scheduled = false;
  let stopWaiting: (() => void) | undefined;
  let stopExpecting: (() => void) | undefined;

  const wait = (left: number): void => {
    const progress = ledger.progress();
    stopWaiting = clock.at(clock.now() + grace.milliseconds, () => {
      if (!ledger.behind()) return;
      if (ledger.ready() || ledger.progress() !== progress) wait(grace.waits);
      else if (left > 1) wait(left - 1);
      else stalled();
    });
  };

  /** Nothing else would ever end such a run. An agent has a tool's context, and so other things to wait for. */
  const waitForCall = (left: number): void => {
    stopExpecting = clock.at(clock.now() + grace.milliseconds, () => (left > 1 ? waitForCall(left - 1) : stranded()));
  };

  const end = (): void => {
    if (open) setup.turn(false);
    open = false;
    if (stopped) return;
    const messages = ledger.drain();
    const idle = ledger.idle();
    if (idle) messages.push(idle);
    if (ledger.ready()) wake();
    else if (ledger.behind() && !stopWaiting) wait(grace.waits);
    if (!ledger.behind()) stopWaiting?.();
    if (ledger.expecting() || ledger.behind()) {
      stopExpecting?.();
      stopExpecting = undefined;
    } else if (setup.script && !stopExpecting) waitForCall(strandedWaits);
    if (messages.length > 0) setup.send(messages);
  };

  const settled = Promise.resolve();
  const endSoon = (): void => process.nextTick(end);

  const begin = (resume: () => void): void => {
    open = true;
    setup.turn(true);
    resume();
    // A tick that is queued from a microtask runs once there are no microtasks left, and before any other function's turn.
    void settled.then(endSoon);
  };

  const wake = (): void => {
    if (scheduled || open || stopped) return;
    scheduled = true;
    setImmediate(() => {
      scheduled = false;
      if (!stopped && ledger.ready()) begin(() => ledger.take());
      else end();
    });
  };

  return {
    begin,
    wake,
    stop() {
      stopped = true;
      stopWaiting?.();
      stopExpecting?.();
    },
  };
}

import { type Clock, systemClock } from "../../model/clock.ts";
import { formatDuration } from "../../model/duration.ts";
import { messageOf, RegraftError } from "../../model/errors.ts";
import type { FunctionSetup, RunningFunction } from "../function.ts";
import { createBranches } from "./branch.ts";
import { createContext } from "./context.ts";
import { createInlineSteps } from "./inline-steps.ts";
import { createLedger, type Ledger } from "./ledger.ts";
import { createSession } from "./session.ts";
import { createTurns, grace, strandedWaits } from "./turns.ts";

/**
 * Runs a durable function from the top, giving it the results in its history in place of new ones. Nothing of it runs
 * before this returns. `clock` times the grace before a divergence, which is real time whatever the engine's clock is.
 * After an abort, `result` settles only if `run` does, which one that waits for a call never will.
 */
export function startFunction(setup: FunctionSetup, clock: Clock = systemClock): RunningFunction {
  const { history, signal, limits } = setup;
  const ledger = createLedger(history);
  const steps = createInlineSteps();
  const moment = { order: 0, at: history.startedAt, budget: history.budget };
  const branches = createBranches({ position: "", parent: undefined, phase: undefined, moment });
  const turns = createTurns({ ledger, setup, clock, stalled: () => diverge("stalled"), stranded: () => strand() });
  const ctx = createContext(setup, createSession({ limits, branches, ledger, wake: turns.wake }), steps);
  let stopped = false;
  let resolve: (output: unknown) => void;
  let reject: (error: unknown) => void;
  const result = new Promise((...settlers) => ([resolve, reject] = settlers));

  const stop = (): void => {
    stopped = true;
    signal.removeEventListener("abort", stop);
    turns.stop();
    steps.close();
    branches.close();
  };

  const diverge = (how: string): void => {
    stop();
    reject(divergence(ledger, how));
  };

  const strand = (): void => {
    stop();
    const waited = formatDuration(strandedWaits * grace.milliseconds);
    const advice = "look for a promise that never settles, and move I/O and timers into ctx.step, tools and ctx.sleep";
    reject(new RegraftError("stalled", `the script waited ${waited} for something that is no call of ctx; ${advice}`));
  };

  const finish = (how: string, settle: () => void): void => {
    if (stopped) return settle();
    if (ledger.behind()) return diverge(how);
    stop();
    const messages = ledger.drain();
    if (messages.length > 0) setup.send(messages);
    return settle();
  };

  const execute = async (): Promise<void> => {
    try {
      const output: unknown = await Reflect.apply(setup.run, undefined, [setup.input, ctx]);
      finish("returned", () => resolve(output));
    } catch (error) {
      finish(`threw "${messageOf(error)}"`, () => reject(error));
    }
  };

  signal.addEventListener("abort", stop);
  queueMicrotask(() => {
    if (!signal.aborted) return turns.begin(() => void execute());
    stop();
    return reject(new RegraftError("cancelled", "the function was aborted before it began"));
  });

  return {
    result,
    deliver(delivery) {
      ledger.deliver(delivery);
      turns.wake();
    },
    inline: (key) => steps.request(key),
  };
}

function divergence(ledger: Ledger, how: string): RegraftError {
  const { expected, made } = ledger.mismatch();
  const instead = made === undefined ? `it ${how} first` : `it called ${made}, which matches no recorded call`;
  return new RegraftError(
    "diverged",
    `replay expected the function to call ${expected}, but ${instead}. ` +
      "A call's name and input must be the same on every replay: take time, chance and I/O from ctx.now(), ctx.random(), " +
      "ctx.step() and tools, then resume the run with --latest",
  );
}

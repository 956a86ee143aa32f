import type { Delivery, FunctionMessage, History } from "../model/calls.ts";
import type { Json, ValueLimits } from "../model/json.ts";

/** What the process that hosts a durable function gives to its replay. */
export interface FunctionSetup {
  /** The user's `run`. */
  readonly run: (input: Json, ctx: never) => unknown;
  readonly input: Json;
  /** The context of a tool. The function's context is made from it, with the durable calls added. */
  readonly base: object;
  /** A script has no `secret()`, `spawn()` or other direct effects. */
  readonly script: boolean;
  readonly history: History;
  readonly limits: ValueLimits;
  /** Once it aborts, the function is left where it is: nothing more is delivered or sent. */
  readonly signal: AbortSignal;
  /** Takes what the function said in one turn. */
  send(messages: readonly FunctionMessage[]): void;
  /** Told true just before a result resumes the user's code, and false once that turn is over, so that a spin has a culprit. */
  turn(running: boolean): void;
}

/** A durable function that is executing. */
export interface RunningFunction {
  /** What `run` returned or threw, or a `RegraftError` with the code `diverged`. All messages have been sent by then. */
  readonly result: Promise<unknown>;
  deliver(delivery: Delivery): void;
  /** The code of an inline step, once the function has reached that call. It is given a tool's context. */
  inline(key: string): Promise<(ctx: never) => unknown>;
}

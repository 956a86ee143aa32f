import type { ErrorCode } from "../../model/errors.ts";
import type { Operations } from "./operations.ts";

export const inMemory = ":memory:";

export interface ThreadSetup {
  readonly file: string;
  readonly role: "writer" | "reader";
  /** One shared cell that holds a `gate` state. */
  readonly state: Int32Array;
}

/** The driver aborts the process if its thread is stopped inside a call, so an exiting process waits for `idle`. */
export const gate = { idle: 0, busy: 1, shut: 2 } as const;

export type OperationName = keyof Operations;
export type ArgumentsOf<Name extends OperationName> =
  Parameters<Operations[Name]> extends [unknown, ...infer Rest] ? Rest : never;

/** Null asks the thread to close. */
export type Request = readonly [name: OperationName, ...args: unknown[]] | null;

/** Each request has one reply, in order. */
export type Reply<Result> = readonly [failure: null, result: Result] | readonly [failure: ErrorCode, message: string];

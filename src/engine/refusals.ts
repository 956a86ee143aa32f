import { type ErrorCode, RegraftError } from "../model/errors.ts";
import type { KeyOwner } from "../store/store.ts";

export function hasCode(error: unknown, code: ErrorCode): boolean {
  return error instanceof RegraftError && error.code === code;
}

export function unknownRun(runId: string): RegraftError {
  return new RegraftError("unknown_run", `there is no run ${runId}; see "regraft runs list"`);
}

export function stopping(): RegraftError {
  return new RegraftError("unavailable", "Regraft is stopping; runs go on when it is started again");
}

/** A new run's start key belongs to another run. */
export class KeyTaken extends Error {
  constructor(readonly owner: KeyOwner) {
    super("the start key is taken");
  }
}

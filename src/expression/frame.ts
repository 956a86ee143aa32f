import { RegraftError } from "../model/errors.ts";
import type { Json } from "../model/json.ts";
import type { Bindings } from "../model/template.ts";

/** The work that one rendering or one test may do, in units of about one operation. */
const allowance = 10_000_000;

/** The state of one rendering or one test. */
export interface Frame {
  readonly bindings: Bindings;
  /** The variables of the enclosing macros, outermost first. */
  readonly locals: unknown[];
  visible: ReadonlySet<string> | undefined;
  left: number;
}

export type Evaluate<T = unknown> = (frame: Frame) => T;
export type Render = Evaluate<Json>;

export function createFrame(bindings: Bindings): Frame {
  return { bindings, locals: [], visible: undefined, left: allowance };
}

/** Work is counted, not timed, so that an expression gives the same answer on every machine. */
export function spend(frame: Frame, units: number): void {
  frame.left -= units;
  if (frame.left < 0) throw new Exhausted();
}

/** The units that it takes to copy or compare so many characters. */
export function textCost(length: number): number {
  return length / 16;
}

/** Why an expression has no value. The message holds no data: whatever quotes some is in `detail`. */
export class Failure extends Error {
  readonly detail: (() => string) | undefined;

  constructor(message: string, detail?: () => string) {
    super(message);
    this.detail = detail;
  }
}

/** The one failure that `||`, `&&`, `all` and `exists` cannot pass over. */
export class Exhausted extends Failure {
  constructor() {
    super(`it takes more than ${allowance} operations; do work of this size in a tool`);
  }
}

/** The error to give for what evaluating `source` threw. A lookup's own error is passed on. */
export function explain(error: unknown, source: string, usesSecret: boolean): unknown {
  if (!(error instanceof Failure)) return error;
  const detail = usesSecret ? "" : (error.detail?.() ?? "");
  return new RegraftError("expression_failed", `${excerpt(source)}: ${error.message}${detail}`);
}

/** Text cut to a length that suits a message. */
export function excerpt(text: string): string {
  return text.length > 120 ? `${text.slice(0, 119)}…` : text;
}

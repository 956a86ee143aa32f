import type { BinaryOperator } from "@marcbachmann/cel-js";
import { Exhausted, type Evaluate, Failure, type Frame, spend, textCost } from "../frame.ts";
import { describe, isList, isMap } from "../member.ts";
import { builtin } from "./library.ts";
import { equal, isNumeric, normalNumber } from "./values.ts";

type Arithmetic = "+" | "-" | "*" | "/" | "%";
type Ordering = "<" | "<=" | ">" | ">=";
type Binary = (a: unknown, b: unknown, frame: Frame) => unknown;

const doubles: Readonly<Record<Arithmetic, (a: number, b: number) => number>> = {
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "/": (a, b) => a / b,
  "%": (a, b) => a % b,
};

const integers: Readonly<Record<Arithmetic, (a: bigint, b: bigint) => bigint | number>> = {
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "/": (a, b) => (a % b === 0n ? a / b : Number(a) / Number(b)),
  "%": (a, b) => a % b,
};

const orderings: Readonly<Record<Ordering, <T>(a: T, b: T) => boolean>> = {
  "<": (a, b) => a < b,
  "<=": (a, b) => a <= b,
  ">": (a, b) => a > b,
  ">=": (a, b) => a >= b,
};

/** Says that an operator or a function does not take values of these kinds. */
export function mismatch(name: string, values: readonly unknown[]): Failure {
  let advice = "";
  if (values.includes(null)) advice = "; coalesce(value, fallback) replaces a null";
  else if (values.some(isNumeric) && values.some((value) => typeof value === "string")) {
    advice = "; convert one with string(), int() or double()";
  }
  return new Failure(`${name} cannot take ${values.map(describe).join(" and ")}${advice}`);
}

/** Timestamps, durations and bytes are the library's. */
function otherwise(operator: Arithmetic | Ordering, a: unknown, b: unknown, frame: Frame): unknown {
  const theirs = (value: unknown): boolean => typeof value === "object" && !!value && !isList(value) && !isMap(value);
  spend(frame, 30 + (a instanceof Uint8Array && b instanceof Uint8Array ? textCost(a.length + b.length) : 0));
  const result = theirs(a) && theirs(b) ? builtin(`a0 ${operator} a1`)([a, b]) : undefined;
  if (result === undefined) throw mismatch(`"${operator}"`, [a, b]);
  return result;
}

function calculate(operator: Arithmetic, a: number | bigint, b: number | bigint): number | bigint {
  if (b === 0 && (operator === "/" || operator === "%")) throw new Failure("division by zero");
  const rough = doubles[operator](Number(a), Number(b));
  if (typeof a === "number" && typeof b === "number" && Math.abs(rough) <= Number.MAX_SAFE_INTEGER) return rough + 0;
  const exact = [a, b].every((value) => typeof value === "bigint" || Number.isSafeInteger(value));
  return normalNumber(exact ? integers[operator](BigInt(a), BigInt(b)) : rough);
}

function arithmetic(operator: Arithmetic): Binary {
  return (a, b, frame) => {
    if (isNumeric(a) && isNumeric(b)) return calculate(operator, a, b);
    if (operator === "+" && typeof a === "string" && typeof b === "string") {
      spend(frame, textCost(a.length + b.length));
      return a + b;
    }
    if (operator === "+" && isList(a) && isList(b)) {
      spend(frame, a.length + b.length);
      return a.concat(b);
    }
    return otherwise(operator, a, b, frame);
  };
}

function ordering(operator: Ordering): Binary {
  const holds = orderings[operator];
  return (a, b, frame) => {
    if ((isNumeric(a) && isNumeric(b)) || (typeof a === "boolean" && typeof b === "boolean")) return holds(a, b);
    if (typeof a !== "string" || typeof b !== "string") return otherwise(operator, a, b, frame);
    spend(frame, textCost(Math.min(a.length, b.length)));
    return holds(a, b);
  };
}

function contains(value: unknown, whole: unknown, frame: Frame): boolean {
  if (whole === null) return false;
  if (isList(whole)) return whole.some((item) => equal(value, item, frame));
  if (isMap(whole)) return (typeof value === "string" || isNumeric(value)) && Object.hasOwn(whole, String(value));
  const advice = typeof whole === "string" ? "; for text, use text.contains(part)" : "";
  throw new Failure(`"in" needs a list or a map on its right, not ${describe(whole)}${advice}`);
}

export const binary: Readonly<Record<BinaryOperator, Binary>> = {
  "==": (a, b, frame) => equal(a, b, frame),
  "!=": (a, b, frame) => !equal(a, b, frame),
  in: contains,
  "+": arithmetic("+"),
  "-": arithmetic("-"),
  "*": arithmetic("*"),
  "/": arithmetic("/"),
  "%": arithmetic("%"),
  "<": ordering("<"),
  "<=": ordering("<="),
  ">": ordering(">"),
  ">=": ordering(">="),
};

export function negate(value: unknown): unknown {
  if (!isNumeric(value)) throw mismatch('"-"', [value]);
  return normalNumber(-value);
}

/**
 * `||` and `exists` when `decisive` is true, `&&` and `all` when it is false. As CEL has it, one decisive answer
 * settles the matter even if another one fails.
 */
export function decide<T>(decisive: boolean, cases: readonly T[], test: (of: T) => boolean, frame: Frame): boolean {
  let failure: Failure | undefined;
  for (const each of cases) {
    try {
      if (test(each) === decisive) return decisive;
    } catch (error) {
      if (!(error instanceof Failure) || error instanceof Exhausted) throw error;
      spend(frame, 500);
      failure ??= error;
    }
  }
  if (failure) throw failure;
  return !decisive;
}

/** Null counts as false, as it does for a whole condition. */
export function truthOf(evaluate: Evaluate, text: string): Evaluate<boolean> {
  return (frame) => {
    const value = evaluate(frame);
    if (value === null || typeof value === "boolean") return value === true;
    throw new Failure(`${text} must be true or false, but is ${describe(value)}; compare it with something`);
  };
}

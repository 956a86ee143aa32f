import type { Json } from "../../model/json.ts";
import { Failure, type Frame, spend, textCost } from "../frame.ts";
import { isList, isMap } from "../member.ts";

// While an expression runs, a value is JSON, a timestamp, a duration, bytes, or a bigint that no double holds exactly.

export function isNumeric(value: unknown): value is number | bigint {
  return typeof value === "number" || typeof value === "bigint";
}

export function normalNumber(value: number | bigint): number | bigint {
  const double = Number(value);
  if (!Number.isFinite(double)) throw new Failure("the result is not a finite number");
  // Adding zero turns -0 into 0, as JSON text would.
  return Number.isSafeInteger(double) ? double + 0 : value;
}

export function toLibrary(value: unknown): unknown {
  return typeof value === "number" && Number.isSafeInteger(value) ? BigInt(value) : value;
}

export function fromLibrary(value: unknown): unknown {
  // An unsigned integer is a wrapper around a bigint.
  const plain: unknown = typeof value === "object" && value !== null && "value" in value ? value.value : value;
  return isNumeric(plain) ? normalNumber(plain) : value;
}

/** Macros can nest a value deeper than its source is nested. */
function descend(frame: Frame, depth: number): void {
  spend(frame, 2);
  if (depth > 1000) throw new Failure("a value is nested more than 1000 deep");
}

/** It pays for each part as often as it occurs, so that a small value of shared parts cannot become a vast text. */
export function toJson(value: unknown, frame: Frame, depth = 0): Json {
  descend(frame, depth);
  if (value === null || typeof value === "boolean" || typeof value === "number") return value;
  if (typeof value === "string") {
    spend(frame, textCost(value.length));
    return value;
  }
  spend(frame, 8);
  if (isList(value)) return value.map((item) => toJson(item, frame, depth + 1));
  if (isMap(value)) {
    const copy = { ...value };
    for (const key of Object.keys(copy)) {
      spend(frame, 4 + textCost(key.length));
      copy[key] = toJson(copy[key], frame, depth + 1);
    }
    return copy;
  }
  if (value instanceof Uint8Array) return toJson(Buffer.from(value).toString("base64"), frame);
  if (value instanceof Date) {
    if (Number.isNaN(value.getTime())) throw new Failure("the timestamp is out of range");
    spend(frame, 50);
    return value.toISOString();
  }
  return digitsOrDuration(value);
}

function digitsOrDuration(value: unknown): string {
  return String(value);
}

export function keysOf(map: object, frame: Frame): string[] {
  const keys = Object.keys(map);
  spend(frame, keys.length * 4);
  return keys;
}

/** Values of different kinds are unequal, except that a large integer equals its digits, which is how data holds it. */
export function equal(a: unknown, b: unknown, frame: Frame, depth = 0): boolean {
  descend(frame, depth);
  if (typeof a === "string" && typeof b === "string") spend(frame, textCost(Math.min(a.length, b.length)));
  if (a === b) return true;
  // Loose equality is the one that compares a bigint with a double exactly.
  if (isNumeric(a) && isNumeric(b)) return a == b;
  if (typeof a === "bigint") return String(a) === b;
  if (typeof b === "bigint") return String(b) === a;
  if (typeof a !== "object" || typeof b !== "object" || a === null || b === null) return false;
  if (isList(a))
    return isList(b) && a.length === b.length && a.every((item, at) => equal(item, b[at], frame, depth + 1));
  if (isMap(a)) {
    if (!isMap(b)) return false;
    const keys = keysOf(a, frame);
    const same = (key: string): boolean => Object.hasOwn(b, key) && equal(a[key], b[key], frame, depth + 1);
    return keys.length === keysOf(b, frame).length && keys.every(same);
  }
  return !isList(b) && !isMap(b) && toJson(a, frame) === toJson(b, frame);
}

import { RegraftError } from "./errors.ts";
import type { Limits } from "./limits.ts";

/** Every input, output and variable is one of these. Values are shared, so nothing may change one in place. */
export type Json = null | boolean | number | string | Json[] | JsonObject;

export interface JsonObject {
  [key: string]: Json;
}

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Reads text that `JSON.stringify` wrote. */
export function fromText(text: string): Json {
  const value: Json = JSON.parse(text);
  return value;
}

const stringOrNumber = /"[^"\\]*(?:\\.[^"\\]*)*"|[-\d][\d.eE+-]*/g;
const isUnsafeInteger = (token: string): boolean => /^-?\d{16,}$/.test(token) && !Number.isSafeInteger(Number(token));

/** Reads JSON from outside. An integer too large for a double arrives as its digits. Throws `SyntaxError`. */
export function parseJson(text: string): Json {
  const value = fromText(text);
  if (!/\d{16}/.test(text)) return value;
  return fromText(text.replace(stringOrNumber, (token) => (isUnsafeInteger(token) ? `"${token}"` : token)));
}

/** Whether lists and maps nest more than `depth` levels. It never goes deeper than that itself. */
export function nestsDeeperThan(value: unknown, depth: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  if (depth === 0) return true;
  return (Array.isArray(value) ? value : Object.values(value)).some((part) => nestsDeeperThan(part, depth - 1));
}

export type ValueLimits = Pick<Limits, "valueBytes" | "valueDepth">;

/** What is left of `room` after the least that a value can take as text. It stops below 0, and is NaN past `depth`. */
function roomAfter(value: Json | undefined, room: number, depth: number): number {
  if (typeof value === "string") return room - value.length - 2;
  if (typeof value !== "object" || value === null) return room - 1;
  if (depth === 0) return NaN;
  let left = room - 2;
  if (Array.isArray(value))
    for (let i = 0; i < value.length && left >= 0; i++) left = roomAfter(value[i], left, depth - 1);
  else for (const key in value) if (left >= 0) left = roomAfter(value[key], left - key.length, depth - 1);
  return left;
}

/** The JSON text of an input or output, refused if past the limits. `what` names it in the error. */
export function toText(value: Json, what: string, limits: ValueLimits): string {
  const { valueBytes, valueDepth } = limits;
  const tooLarge = (size: string): RegraftError =>
    new RegraftError(
      "too_large",
      `${what} is ${size} bytes, over the limit of ${valueBytes} (limits.value_bytes); keep it in a file and pass the path`,
    );
  // A value can hold one large part many times, and then its text would not fit in memory.
  const room = roomAfter(value, 2 * valueBytes, valueDepth);
  if (Number.isNaN(room))
    throw new RegraftError("too_deep", `${what} is nested more than ${valueDepth} deep (limits.value_depth)`);
  if (room < 0) throw tooLarge(`at least ${2 * valueBytes - room}`);
  const text = JSON.stringify(value);
  // A UTF-16 unit takes at most three bytes, so most texts need no counting.
  if (text.length * 3 > valueBytes && Buffer.byteLength(text) > valueBytes)
    throw tooLarge(`${Buffer.byteLength(text)}`);
  return text;
}

/** JSON text with keys in order, so that equal values give equal text. */
export function canonicalText(value: Json): string {
  return JSON.stringify(value, (_key, part: Json) =>
    isObject(part) ? Object.fromEntries(Object.entries(part).toSorted(([a], [b]) => (a < b ? -1 : 1))) : part,
  );
}

/** How a value goes into text: a string as it is, null as nothing, anything else as JSON. */
export function asText(value: Json): string {
  if (value === null) return "";
  if (typeof value === "string") return value;
  try {
    return JSON.stringify(value);
  } catch (cause) {
    // The results of many items, each within the limits, can be longer than any string.
    throw new RegraftError("too_large", `${kindOf(value)} is too large to be put into text`, { cause });
  }
}

/** "a list", "null" and so on, for messages. */
export function kindOf(value: Json): string {
  if (value === null) return "null";
  if (Array.isArray(value)) return "a list";
  return typeof value === "object" ? "a map" : `a ${typeof value}`;
}

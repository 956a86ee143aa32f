import { isObject, type Json, type JsonObject, kindOf } from "../model/json.ts";
import { didYouMean } from "../model/suggest.ts";
import { excerpt, Failure } from "./frame.ts";

/** Tells a map from the timestamps, durations and bytes that CEL can make. */
export function isMap(value: unknown): value is JsonObject {
  if (!isObject(value)) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

export function isList(value: unknown): value is Json[] {
  return Array.isArray(value);
}

/** `kindOf`, for CEL's values too. */
export function describe(value: unknown): string {
  if (typeof value === "bigint" || typeof value === "number") return "a number";
  if (value === null || typeof value === "string" || typeof value === "boolean") return kindOf(value);
  if (isList(value) || isMap(value)) return kindOf(value);
  if (value instanceof Date) return "a timestamp";
  return value instanceof Uint8Array ? "bytes" : "a duration";
}

/** One step down a path: null below null, and undefined for what is not there. Inherited keys are not there. */
export function member(value: unknown, key: string | number): Json | undefined {
  if (value === null) return null;
  if (isList(value)) return typeof key === "number" || /^\d+$/.test(key) ? value[Number(key)] : undefined;
  return isMap(value) && Object.hasOwn(value, key) ? value[key] : undefined;
}

/** The end of a message about a key that is not among `keys`. */
export function otherKeys(key: string, keys: readonly string[]): string {
  const suggestion = didYouMean(excerpt(key), keys.slice(0, 1000).map(excerpt));
  if (suggestion !== "") return suggestion;
  return keys.length === 0 ? "; it is empty" : `; it has ${excerpt(keys.slice(0, 50).join(", "))}`;
}

/** Why `member` found nothing in the value at `path`. A computed key is data, so it stays out of the message proper. */
export function missing(path: string, value: unknown, key: string | number, computed: boolean): Failure {
  const name = JSON.stringify(typeof key === "string" ? excerpt(key) : key);
  const fail = (text: string, more: () => string): Failure =>
    computed ? new Failure(`${text} like that`, () => ` (${name})${more()}`) : new Failure(`${text} ${name}`, more);
  if (isMap(value)) return fail(`${path} has no key`, () => otherKeys(String(key), Object.keys(value)));
  if (isList(value) && typeof key === "number") return fail(`${path} has no item`, () => `; it has ${value.length}`);
  const advice = typeof value === "string" ? "; an output_schema turns an agent's text into a value" : "";
  return fail(`${path} is ${describe(value)}, so it has no key`, () => advice);
}

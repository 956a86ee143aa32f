import { type ErrorCode, RegraftError } from "../model/errors.ts";
import type { Json } from "../model/json.ts";
import { defaultLimits } from "../model/limits.ts";

export type ValuePath = readonly (string | number)[];

export interface CopyRules {
  /** Names the value in an error: "the input of …". */
  readonly what: string;
  readonly code: ErrorCode;
  readonly depth?: number;
  /** What stands for an object that is not data, or undefined to treat it as any other. `path` is reused. */
  readonly replace?: (value: object, path: ValuePath) => Json | undefined;
}

/**
 * A copy of a value from user code, refused where `JSON.stringify` would lose something in silence. As there, `toJSON`
 * is honoured and a field that is undefined is left out. Undefined itself counts as null.
 */
export function copyJson(value: unknown, rules: CopyRules): Json {
  const { what, code, depth = defaultLimits.valueDepth, replace } = rules;
  const path: (string | number)[] = [];
  const holders: object[] = [];

  const refuse = (found: string): never => {
    const place = path.map((part) => (typeof part === "number" ? `[${part}]` : `.${part}`)).join("");
    throw new RegraftError(code, `${what} is not JSON: ${place === "" ? "it" : place} is ${found}`);
  };

  const copyAt = (key: string | number, part: unknown): Json => {
    path.push(key);
    const result = copy(part);
    path.pop();
    return result;
  };

  const copyParts = (holder: object): Json => {
    if (Array.isArray(holder)) {
      // An output may list the results of functions that return nothing. In an input, such a gap is a mistake.
      return Array.from(holder, (part, index) => copyAt(index, code === "invalid_output" ? (part ?? null) : part));
    }
    const tag = Object.prototype.toString.call(holder).slice(8, -1);
    if (tag === "Promise") return refuse("a promise; await it first");
    if (tag !== "Object") return refuse(`of the type ${tag}; use plain objects, lists and text`);
    const fields = Object.entries(holder).filter(([, part]) => part !== undefined);
    return Object.fromEntries(fields.map(([key, part]) => [key, copyAt(key, part)]));
  };

  const copy = (part: unknown): Json => {
    if (part === null || typeof part === "string" || typeof part === "boolean") return part;
    // Adding zero turns -0 into 0, as storing it would.
    if (typeof part === "number") return Number.isFinite(part) ? part + 0 : refuse(String(part));
    if (typeof part !== "object") return refuse(part === undefined ? "undefined" : `a ${typeof part}`);
    const replacement = replace?.(part, path);
    if (replacement !== undefined) return replacement;
    if (holders.includes(part)) return refuse("an object that contains itself");
    if (holders.length >= depth) {
      throw new RegraftError("too_deep", `${what} is nested more than ${depth} deep (limits.value_depth)`);
    }
    holders.push(part);
    const result = "toJSON" in part && typeof part.toJSON === "function" ? copy(part.toJSON()) : copyParts(part);
    holders.pop();
    return result;
  };

  try {
    return copy(value ?? null);
  } catch (error) {
    // The frames of the walk would crowd the user's own out of the stack.
    if (error instanceof RegraftError) Error.captureStackTrace(error, copyJson);
    throw error;
  }
}

import type { RE2JS } from "re2js";
import { messageOf } from "../../model/errors.ts";
import { asText, parseJson } from "../../model/json.ts";
import { re2 } from "../../model/re2.ts";
import { excerpt, Failure, type Frame, spend, textCost } from "../frame.ts";
import { describe, isList, isMap } from "../member.ts";
import { builtin, signatures } from "./library.ts";
import { keysOf, toJson } from "./values.ts";

/** A method's receiver is its first value. Undefined when it does not take values of these kinds. */
export type Implementation = (values: readonly unknown[], frame: Frame) => unknown;

/** The library's function, charged for the text that it reads and for whatever `extra` says. */
function standard(signature: string, extra?: (values: readonly unknown[]) => number): Implementation {
  const [name = "", count] = signature.split("/");
  const names = ["a0", "a1", "a2"].slice(0, Number(count));
  const operation = name.startsWith(".") ? `a0${name}(${names.slice(1).join()})` : `${name}(${names.join()})`;
  return (values, frame) => {
    spend(frame, 20 + (extra?.(values) ?? 0));
    for (const value of values) spend(frame, textCost(lengthOf(value)));
    const result = builtin(operation)(values);
    if (isList(result)) spend(frame, result.length);
    return result;
  };
}

function lengthOf(value: unknown): number {
  return typeof value === "string" || value instanceof Uint8Array ? value.length : 0;
}

/** The work that a function may do beyond reading its arguments once. */
function extraCost(signature: string): ((values: readonly unknown[]) => number) | undefined {
  // A time zone goes through Intl, and the library reads a duration with a pattern that backtracks.
  if (/^\.get\w+\/2/.test(signature)) return () => 5000;
  if (signature === "duration/1") return ([text]) => lengthOf(text) ** 3 / 16;
  if (signature.startsWith(".lastIndexOf")) return ([text, part]) => textCost(lengthOf(text) * lengthOf(part));
  if (signature.startsWith(".split")) return ([text, by]) => (by === "" ? lengthOf(text) : 0);
  return undefined;
}

const size: Implementation = ([value], frame) => {
  if (isList(value) || value instanceof Uint8Array) return value.length;
  if (isMap(value)) return keysOf(value, frame).length;
  if (typeof value !== "string") return undefined;
  spend(frame, value.length / 4);
  let count = 0;
  for (let at = 0; at < value.length; at += (value.codePointAt(at) ?? 0) > 0xffff ? 2 : 1) count++;
  return count;
};

const join: Implementation = ([list, separator = ""], frame) => {
  if (!isList(list) || typeof separator !== "string") return undefined;
  spend(frame, textCost(list.length * separator.length));
  return list.map((item) => asText(toJson(item, frame))).join(separator);
};

const string: Implementation = ([value], frame) =>
  asText(toJson(value instanceof Uint8Array ? Buffer.from(value).toString() : value, frame));

const json: Implementation = ([value], frame) => {
  if (typeof value !== "string" && !(value instanceof Uint8Array)) return undefined;
  spend(frame, 20 + value.length / 4);
  try {
    return parseJson(typeof value === "string" ? value : Buffer.from(value).toString());
  } catch (error) {
    throw new Failure("json() was not given JSON", () => `: ${messageOf(error)}`);
  }
};

/** What `type()` gives, by the name that an expression compares it with. */
export const typeNames = ["null_type", "bool", "int", "double", "string", "bytes", "list", "map"];

const type: Implementation = ([value]) => {
  if (value === null) return "null_type";
  if (typeof value === "boolean") return "bool";
  if (typeof value === "number") return Number.isInteger(value) ? "int" : "double";
  return typeof value === "bigint" ? "int" : describe(value).replace(/^a /, "");
};

export function compilePattern(pattern: string): RE2JS {
  try {
    return re2().compile(pattern);
  } catch (error) {
    throw new Failure("the pattern is not a valid RE2 expression", () => `: ${excerpt(messageOf(error))}`);
  }
}

/** `constant` is the pattern, if the source spells it out. */
export function matches(constant?: RE2JS): Implementation {
  return ([text, source], frame) => {
    if (typeof text !== "string" || typeof source !== "string") return undefined;
    if (!constant) spend(frame, 1000 * (1 + source.length));
    const pattern = constant ?? compilePattern(source);
    spend(frame, 20 + (constant ? 0 : pattern.programSize() * 20) + (text.length * pattern.programSize()) / 8);
    return pattern.test(text);
  };
}

const standardInt = standard("int/1");

const own: Readonly<Record<string, Implementation>> = {
  "size/1": size,
  ".size/1": size,
  ".join/1": join,
  ".join/2": join,
  "string/1": string,
  ".json/1": json,
  "type/1": type,
  "dyn/1": ([value]) => value,
  "matches/2": matches(),
  ".matches/2": matches(),
  "int/1": (values, frame) => {
    if (values[0] === "") throw new Failure("int() cannot convert empty text");
    return standardInt(values, frame);
  },
};

export function knownSignatures(): string[] {
  return [...Object.keys(own), ...signatures()];
}

export function findFunction(signature: string): Implementation | undefined {
  return own[signature] ?? (signatures().includes(signature) ? standard(signature, extraCost(signature)) : undefined);
}

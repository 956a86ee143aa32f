import { formatDuration, parseDuration } from "../../model/duration.ts";
import type { Json } from "../../model/json.ts";
import { closest } from "../../model/suggest.ts";
import type { Limit } from "../../model/workflow.ts";
import { quoted } from "../findings.ts";
import { mismatch, refuse, type Shape } from "./shape.ts";

export const anything: Shape<Json> = { schema: {}, read: (value) => value };

/** A number counts as the text that was typed: `007` and `1.10` stay as they are. */
export const text: Shape<string> = {
  schema: { type: ["string", "number", "boolean"] },
  read(value, at) {
    if (typeof value === "string") return value;
    if (typeof value !== "object") return at.spellingOf?.(at.path) ?? String(value);
    return mismatch(at, value, "text", value === null ? "give it a value" : "put the value in quotes");
  },
};

export const filledText: Shape<string> = {
  schema: { ...text.schema, minLength: 1 },
  read(value, at) {
    const found = text.read(value, at);
    return found?.trim() === "" ? refuse(at, "is empty", "give it a value") : found;
  },
};

export const idCharacters = String.raw`\p{L}\p{M}\p{N}_\-`;
const idPattern = new RegExp(`^[${idCharacters}]+$`, "u");
const otherCharacters = new RegExp(`[^${idCharacters}]+`, "gu");

export function toId(words: string): string {
  return words.replace(otherCharacters, "-").replace(/^-|-$/g, "");
}

/** A faulty id is still given back, so that the steps that name it are not reported as well. */
export const id: Shape<string> = {
  schema: { type: ["string", "integer"], pattern: idPattern.source },
  read(value, at) {
    const found = filledText.read(value, at);
    if (found !== undefined && !idPattern.test(found)) {
      refuse(at, `${quoted(found)} may have only letters, digits, _ and -`, `write ${quoted(toId(found) || "step")}`);
    }
    return found;
  },
};

const reserved = ["input", "vars", "item", "index", "run", "secrets"];

export const stepId: Shape<string> = {
  schema: { ...id.schema, not: { enum: reserved } },
  read(value, at) {
    const found = id.read(value, at);
    if (found !== undefined && reserved.includes(found)) {
      refuse(
        at,
        `"${found}" is reserved, since templates give it a meaning`,
        `choose another, such as "${found}-step"`,
      );
    }
    return found;
  },
};

export const flag: Shape<boolean> = {
  schema: { type: "boolean" },
  read: (value, at) =>
    typeof value === "boolean" ? value : mismatch(at, value, "true or false", "write true or false, without quotes"),
};

export function number(type: "number" | "integer", minimum?: number): Shape<number> {
  const expected = `a ${type === "integer" ? "whole " : ""}number${minimum === undefined ? "" : ` from ${minimum} up`}`;
  const isOfType = type === "integer" ? Number.isInteger : Number.isFinite;
  return {
    schema: minimum === undefined ? { type } : { type, minimum },
    read(value, at) {
      if (typeof value === "number" && isOfType(value) && value >= (minimum ?? -Infinity)) return value;
      const hint = typeof value === "string" ? "write it without quotes, units or separators" : `write ${expected}`;
      return mismatch(at, value, expected, hint);
    },
  };
}

export function choice<const T extends string>(...choices: T[]): Shape<T> {
  return {
    schema: { enum: choices },
    read(value, at) {
      const found = choices.find((name) => name === value);
      if (found !== undefined) return found;
      const near = typeof value === "string" ? closest(value, choices) : undefined;
      const expected = choices.length === 1 ? choices.join("") : `one of ${choices.join(", ")}`;
      return mismatch(at, value, expected, near ? `did you mean "${near}"?` : `write ${expected}`);
    },
  };
}

function durationShape(isTimeout: boolean): Shape<string> {
  const units = "ms, s, m, h or d, as in 500ms or 1m30s";
  return {
    schema: { type: "string", pattern: String.raw`^\s*((\d+(\.\d+)? ?(ms|[dhms]) ?)+${isTimeout ? "|none" : ""})\s*$` },
    read(value, at) {
      if (isTimeout && value === "none") return value;
      const bare = typeof value !== "object" && /^\d+(\.\d+)?$/.test(String(value)) ? Number(value) : undefined;
      const length = typeof value === "string" ? parseDuration(value) : undefined;
      if (isTimeout && (length ?? bare) === 0)
        return refuse(at, "must be longer than 0", 'write "none" for no timeout');
      if (typeof value === "string" && length !== undefined) return value;
      if (bare === undefined) return mismatch(at, value, "a duration", `write a number and ${units}`);
      const asMilliseconds = bare >= 1000 ? formatDuration(bare) : `${bare}ms`;
      return refuse(at, `${bare} has no unit`, `write ${bare}s if it is seconds, or ${asMilliseconds} if milliseconds`);
    },
  };
}

export const duration = durationShape(false);
/** A duration above zero, or `none`. */
export const timeout = durationShape(true);

/** The milliseconds in a checked duration or timeout. `none` is Infinity. */
export function milliseconds(checked: string | undefined): number | undefined {
  return checked === undefined ? undefined : (parseDuration(checked) ?? Infinity);
}

const ratePattern = /^\s*([1-9]\d{0,14}) ?\/ ?(\S.*)$/;

export function parseRate(written: string): Limit["rate"] {
  const [, count, period = ""] = ratePattern.exec(written) ?? [];
  const per = parseDuration(period) ?? parseDuration(`1${period}`);
  return per ? { count: Number(count), per } : undefined;
}

export const rate: Shape<string> = {
  schema: { type: "string", pattern: ratePattern.source },
  read: (value, at) =>
    typeof value === "string" && parseRate(value)
      ? value
      : mismatch(at, value, "a count and a period", "write it like 10/s, 600/h or 5/30s"),
};

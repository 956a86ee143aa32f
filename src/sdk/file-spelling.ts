import { formatDuration } from "../model/duration.ts";
import { type ErrorCode, RegraftError } from "../model/errors.ts";
import { isObject, type Json, type JsonObject } from "../model/json.ts";
import { didYouMean } from "../model/suggest.ts";
import { copyJson } from "./json-copy.ts";
import type { StepOptions } from "./options.ts";

export const stepOptionNames = [
  "retry",
  "timeout",
  "recovery",
  "interrupt",
  "config",
  "atMostOnce",
  "budget",
] as const satisfies (keyof StepOptions)[];

const durations = new Set(["timeout", "start_timeout", "estimate", "delay", "initial_delay", "max_delay"]);
/** The fields whose keys are Regraft's. The keys inside any other are the user's data, and stay as they are. */
const structures = new Set(["retry_policy", "recovery_policy", "interrupt", "approve"]);

function fieldName(option: string): string {
  if (option === "retry" || option === "recovery") return `${option}_policy`;
  return option.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
}

function spellValue(field: string, value: Json): Json {
  if (durations.has(field) && typeof value === "number" && value >= 0) return formatDuration(Math.ceil(value));
  if (!structures.has(field)) return value;
  if (Array.isArray(value)) return value.map((part) => spellValue(field, part));
  return isObject(value) ? spellFields(value) : value;
}

function spellFields(options: JsonObject): JsonObject {
  const fields = Object.entries(options).map(([option, value]): [string, Json] => {
    const field = fieldName(option);
    return [field, spellValue(field, value)];
  });
  return Object.fromEntries(fields);
}

export interface OptionRules {
  /** Names what the options are for, in an error. */
  readonly of: string;
  readonly known: readonly string[];
  readonly code: ErrorCode;
}

/** Refuses a key that is not known, because a misspelt `interrupt` must not remove a gate. */
export function checkOptions(options: unknown, { of, known, code }: OptionRules): void {
  if (!isObject(options)) throw new RegraftError(code, `the options of ${of} must be an object`);
  const unknown = Object.keys(options).find((option) => !known.includes(option));
  if (unknown === undefined) return;
  const meant = known.find((option) => fieldName(option) === unknown);
  const hint = didYouMean(meant ?? unknown, known) || `; it takes ${known.join(", ")}`;
  throw new RegraftError(code, `${of} has no option "${unknown}"${hint}`);
}

/** Options in camel case, as the fields of a workflow file. Their values are checked where those are compiled. */
export function toFileSpelling(options: unknown, rules: OptionRules): JsonObject {
  checkOptions(options, rules);
  const copy = copyJson(options, { what: `an option of ${rules.of}`, code: rules.code });
  return isObject(copy) ? spellFields(copy) : {};
}

import { messageOf } from "../model/errors.ts";
import { type Json, parseJson } from "../model/json.ts";
import { usageError } from "./exit.ts";

export interface BudgetOptions {
  readonly budgetTokens?: number;
  readonly budgetUsd?: number;
}

export function jsonOption(name: string, text: string): Json {
  try {
    return parseJson(text);
  } catch (error) {
    throw usageError(`${name} is not JSON: ${messageOf(error)}\n  keys and text need double quotes: {"name": "text"}`);
  }
}

/** Reads repeated `KEY=VALUE` options. */
export function pairsOption(name: string, pairs: readonly string[] = []): [string, string][] {
  return pairs.map((pair) => {
    const at = pair.indexOf("=");
    if (at < 1) throw usageError(`${name} takes KEY=VALUE, not "${pair}"`);
    return [pair.slice(0, at), pair.slice(at + 1)];
  });
}

/** JSON if it is JSON, and otherwise text. A number that would be respelt, such as the version 1.10, is text too. */
export function variableValue(text: string): Json {
  try {
    const value = parseJson(text);
    return typeof value === "number" && String(value) !== text ? text : value;
  } catch {
    return text;
  }
}

export function budgetOf({
  budgetTokens: tokens,
  budgetUsd: usd,
}: BudgetOptions): { tokens?: number; usd?: number } | undefined {
  return tokens === undefined && usd === undefined ? undefined : { tokens, usd };
}

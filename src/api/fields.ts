import type { Value } from "@bufbuild/protobuf/wkt";
import type { Source } from "../catalog/catalog.ts";
import type * as pb from "../gen/regraft/v1/common_pb.ts";
import { RegraftError } from "../model/errors.ts";
import type { Json } from "../model/json.ts";
import { fromValue } from "../model/wire-value.ts";
import type { Budget } from "../model/workflow.ts";

export function invalid(message: string): RegraftError {
  return new RegraftError("invalid_request", message);
}

/** Protobuf cannot tell an empty string from a missing one. */
export function required(text: string, field: string): string {
  if (text === "") throw invalid(`${field} is missing`);
  return text;
}

function isFinite(json: Json): boolean {
  if (typeof json === "number") return Number.isFinite(json);
  return (
    typeof json !== "object" || json === null || (Array.isArray(json) ? json : Object.values(json)).every(isFinite)
  );
}

/** Protobuf can carry NaN and the infinities, which JSON would turn into null unseen. */
export function finite<Data extends Json>(json: Data, field: string): Data {
  if (!isFinite(json))
    throw invalid(`${field} has NaN or an infinite number, which JSON cannot hold; send it as a string`);
  return json;
}

export function readValue(value: Value | undefined, field: string): Json | undefined {
  return value && finite(fromValue(value), field);
}

export function readBudget(budget: pb.Budget | undefined): Budget | undefined {
  if (!budget) return undefined;
  const limits: { tokens?: number; usd?: number } = {};
  for (const unit of ["tokens", "usd"] as const) {
    const amount = budget[unit];
    if (amount === undefined) continue;
    if (!Number.isFinite(amount) || amount < 0)
      throw invalid(`budget.${unit} must be 0 or more; leave it out for no limit`);
    limits[unit] = amount;
  }
  return limits;
}

export function readSource(source: pb.Source | undefined): Source {
  if (source?.form.case === undefined) throw invalid("source is missing: give source.text or source.document");
  const { file, form } = source;
  return form.case === "text" ? { file, text: form.value } : { file, document: finite(form.value, "source.document") };
}

export function readPageSize(size: number, usual: number): number {
  return Math.min(size || usual, 1000);
}

/** The page token of a list that is paged by position. */
export function readOffset(token: string): number {
  if (!/^\d{0,9}$/.test(token)) throw invalid("page_token is not one that this call gave");
  return Number(token);
}

export function offsetToken(offset: number, total: number): string {
  return offset < total ? String(offset) : "";
}

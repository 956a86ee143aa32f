import { RegraftError } from "../../model/errors.ts";
import { asText, canonicalText, isObject, kindOf, type Json } from "../../model/json.ts";
import { quoted } from "../findings.ts";
import { record } from "../shape/collections.ts";
import { anything, choice } from "../shape/scalars.ts";
import type { Cursor } from "../shape/shape.ts";

const tests = new Map<string, (left: Json, right: Json) => boolean>([
  ["eq", equals],
  ["neq", (left, right) => !equals(left, right)],
  ["gt", (left, right) => compare(left, right) > 0],
  ["gte", (left, right) => compare(left, right) >= 0],
  ["lt", (left, right) => compare(left, right) < 0],
  ["lte", (left, right) => compare(left, right) <= 0],
  ["contains", contains],
  ["not_contains", (left, right) => !contains(left, right)],
  ["is_empty", isEmpty],
  ["is_not_empty", (left) => !isEmpty(left)],
]);

const fields = { left: anything, operator: choice(...tests.keys()), right: anything };
const unary = record(fields, { needs: [["left"], ["operator"]] });
const binary = record(fields, { needs: [["left"], ["operator"], ["right"]] });

export function checkCondition(inputs: Json, at: Cursor): void {
  const operator = isObject(inputs) ? inputs["operator"] : undefined;
  const takesRight = typeof operator === "string" && tests.has(operator) && !operator.endsWith("_empty");
  (takesRight ? binary : unary).read(inputs, at);
}

/** The branch for a rendered `{ left, operator, right }`. Throws `expression_failed` if the sides cannot be compared. */
export function chooseBranch(input: Json): boolean {
  const { left = null, operator = null, right = null } = isObject(input) ? input : {};
  const test = tests.get(asText(operator));
  if (!test) throw new RegraftError("expression_failed", `a condition has no operator ${quoted(asText(operator))}`);
  return test(left, right);
}

/** Long runs of digits are how large integers travel, so they are compared exactly. */
function numeric(value: Json): number | bigint | undefined {
  if (typeof value !== "string") return typeof value === "number" ? value : undefined;
  const text = value.trim();
  if (/^[-+]?\d{1,400}$/.test(text)) return BigInt(text);
  return /^[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i.test(text) ? Number(text) : undefined;
}

/** Two texts are equal only as texts, so that "007" is not "7". Text beside a number or a boolean is read as one. */
function equals(left: Json, right: Json): boolean {
  if (typeof left === "object" || typeof right === "object") return canonicalText(left) === canonicalText(right);
  if (typeof left === typeof right) return left === right;
  const bothNumeric = numeric(left) !== undefined && numeric(right) !== undefined;
  return bothNumeric ? compare(left, right) === 0 : String(left) === String(right);
}

/** NaN beside null, which makes every ordering false. */
function compare(left: Json, right: Json): number {
  if (left === null || right === null) return NaN;
  const [a, b] = [numeric(left), numeric(right)];
  if (a !== undefined && b !== undefined) return Number(a > b) - Number(a < b);
  if (typeof left === "string" && typeof right === "string") return Number(left > right) - Number(left < right);
  throw cannot("order", left, right);
}

function contains(left: Json, right: Json): boolean {
  if (left === null) return false;
  if (Array.isArray(left)) return left.some((entry) => equals(entry, right));
  if (right === null) return false;
  if (typeof right === "object") throw cannot("search", left, right);
  return isObject(left) ? Object.hasOwn(left, String(right)) : String(left).includes(String(right));
}

function isEmpty(value: Json): boolean {
  return value === null || value === "" || (typeof value === "object" && Object.keys(value).length === 0);
}

function cannot(verb: "order" | "search", left: Json, right: Json): RegraftError {
  const show = (value: Json): string => (typeof value === "string" ? `the text ${quoted(value)}` : kindOf(value));
  const link = verb === "order" ? "against" : "for";
  return new RegraftError("expression_failed", `a condition cannot ${verb} ${show(left)} ${link} ${show(right)}`);
}

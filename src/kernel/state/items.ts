import type { Json } from "../../model/json.ts";
import { type ItemRef, type Node, wholeOf } from "./node.ts";
import type { Scope } from "./scope.ts";

export function valueOf({ node, index }: ItemRef): Json {
  return index >= 0 && Array.isArray(node.output) ? (node.output[index] ?? null) : node.output;
}

/** A returned list is many items, and anything else is one. A failure that was tolerated is one null. */
function refsOfResult(node: Node): ItemRef[] {
  if (node.status !== "completed" && node.status !== "failed") return [];
  if (!Array.isArray(node.output) || node.step.target.kind === "pass") return [{ node, index: -1 }];
  return node.output.map((_, index) => ({ node, index }));
}

/** The items that an ended step produced, in order. */
export function itemsOf(step: Node): ItemRef[] {
  if (step.inner?.kind !== "items" || step.status !== "completed") return refsOfResult(step);
  return step.inner.places.flatMap((place) => refsOfResult(place.value));
}

/** What `item` is, given the items that it was made from: with several, a map by the id of each one's step. */
export function combine(origins: readonly ItemRef[], scope: Scope): Json {
  const [first] = origins;
  if (!first) return scope.input;
  if (origins.length === 1) return valueOf(first);
  return Object.fromEntries(origins.map((ref) => [wholeOf(ref.node).key, valueOf(ref)]));
}

/** The entries of a step's output, which is a list. For a step with items: their results, without those that were dropped. */
export function entriesOf(step: Node): ItemRef[] {
  if (step.inner?.kind !== "items") return refsOfResult(step);
  const { places } = step.inner;
  if (step.step.flatten) return places.flatMap((place) => refsOfResult(place.value));
  return places.filter(({ value }) => value.status !== "skipped").map(({ value }) => ({ node: value, index: -1 }));
}

/** The output of a step with items. */
export function collect(step: Node, { places }: Scope): Json[] {
  if (step.step.flatten) return entriesOf(step).map(valueOf);
  const results: Json[] = [];
  for (const { value } of places) if (value.status !== "skipped") results.push(value.output);
  return results;
}

/** The JSON text of that output, made once for all the steps that are given it. */
export function resultsTextOf({ inner, output }: Node, write: (output: Json) => string = JSON.stringify): string {
  return inner ? (inner.resultsText ??= write(output)) : write(output);
}

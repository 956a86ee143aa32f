import { fromText, isObject, type Json, type JsonObject } from "../model/json.ts";
import type { Node } from "./state/node.ts";

// A conversation is sent whole with each turn. Recording each call's input as what it adds to the one before keeps a
// journal, and a run in memory, in proportion to the conversation and not to its square.

const isSame = (a: Json | undefined, b: Json | undefined): boolean => JSON.stringify(a) === JSON.stringify(b);

/** Below this length an input is cheaper to record again than to compare. */
const sharedFrom = 256;

function inputOf({ call }: Node): Json {
  return typeof call?.input === "string" ? fromText(call.input) : (call?.input ?? null);
}

/** The entries that `next` has at the ends of an earlier call's lists, by field, if nothing else tells them apart. */
export function additionsTo(node: Node, next: Json): JsonObject | undefined {
  const known = node.call?.input ?? "";
  if (typeof known === "string" && known.length < sharedFrom) return undefined;
  if (!isObject(next) || !Object.values(next).some(Array.isArray)) return undefined;
  const earlier = inputOf(node);
  if (!isObject(earlier) || !isSame(Object.keys(earlier), Object.keys(next))) return undefined;
  const additions: [string, Json][] = [];
  for (const [field, value] of Object.entries(next)) {
    const old = earlier[field];
    const grew = Array.isArray(old) && Array.isArray(value) && value.length > old.length;
    if (!isSame(old, grew ? value.slice(0, old.length) : value)) return undefined;
    if (grew) additions.push([field, value.slice(old.length)]);
  }
  return additions.length > 0 ? Object.fromEntries(additions) : undefined;
}

/** An earlier call's input with longer lists. */
export function withAdditions(node: Node, additions: JsonObject): JsonObject {
  const earlier = inputOf(node);
  const fields = Object.entries(isObject(earlier) ? earlier : {}).map(([field, old]): [string, Json] => {
    const more = additions[field];
    return [field, Array.isArray(old) && Array.isArray(more) ? [...old, ...more] : old];
  });
  return Object.fromEntries(fields);
}

import { isObject, type Json } from "../../model/json.ts";
import type { Path } from "../findings.ts";
import { idCharacters } from "../shape/scalars.ts";

const word = String.raw`[\p{L}\p{M}\p{N}_]+`;
const segment = String.raw`\.(${word}(?:-${word})*)|\[(\d+)\]`;
const segments = new RegExp(segment, "gu");
/** A template, which is left alone, or a `$`, a run of id characters and a path. */
const candidates = new RegExp(String.raw`\{\{[^]*?(?:\}\}|$)|(\{?)\$([${idCharacters}]+)((?:${segment})*)`, "gu");

export interface NodeNames {
  has(id: string): boolean;
  /** Told of a `$name.key` that stays text because no node has that id. */
  unknown(name: string, path: Path): void;
}

/** Rewrites each `$node.key` in a node's inputs as the template that reads that node's matching item. */
export function toTemplates(value: Json, names: NodeNames, path: Path = []): Json {
  if (typeof value === "string") return value.includes("$") ? rewrite(value, names, path) : value;
  if (Array.isArray(value)) return value.map((part, index) => toTemplates(part, names, [...path, index]));
  if (!isObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, part]) => [key, toTemplates(part, names, [...path, key])]),
  );
}

function rewrite(text: string, names: NodeNames, path: Path): string {
  return text.replace(candidates, (match, brace: string, name: string | undefined, keys: string) => {
    if (name === undefined) return match;
    const id = longestId(name, names);
    if (id === undefined) {
      if (keys) names.unknown(name, path);
      return match;
    }
    // "$5", "$5.99" and "$5-off" are prices, even where the nodes are numbered.
    if (/^\d+$/.test(id) && text !== `$${id}` && !(id === name && /^(\.\D|\[)/.test(keys))) return match;
    const [inside, after] = id === name ? [keys.replace(segments, subscript), ""] : ["", name.slice(id.length) + keys];
    // A brace just before the template would be taken for its opening.
    return `${brace && "{{ '{' }}"}{{ paired["${id}"]${inside} }}${after}`;
  });
}

function subscript(_match: string, key: string | undefined, index: string | undefined): string {
  const part = key ?? index ?? "";
  return /^\d+$/.test(part) ? `[${Number(part)}]` : `["${part}"]`;
}

/** An id may end at a hyphen, but not in the middle of a word: `$listing` does not name `list`. */
function longestId(name: string, names: NodeNames): string | undefined {
  for (let end = name.length; end > 0; end = name.lastIndexOf("-", end - 1)) {
    if (names.has(name.slice(0, end))) return name.slice(0, end);
  }
  return undefined;
}

import { createRequire } from "node:module";
import type * as Yaml from "yaml";
import type { Path } from "../findings.ts";
import { tooDeep, tooManySteps, unreadable, type Parsed, type TextFault } from "./parsed.ts";
import { syntaxFaults } from "./yaml-errors.ts";
import { keyText, toValue } from "./yaml-value.ts";

export interface YamlLimits {
  readonly depth: number;
  readonly bytes: number;
  /** The longest that a top-level `steps` or `nodes` may be. */
  readonly steps: number;
}

// Repeated keys, merges and aliases are left to `toValue`: the library's own handling of them is quadratic.
const options = { schema: "core", uniqueKeys: false, merge: false, intAsBigInt: true } as const;

export function readYaml(text: string, limits: YamlLimits): Parsed {
  // It takes 20 ms to load, which a start that reads no YAML is spared.
  const yaml: typeof Yaml = createRequire(import.meta.url)("yaml");
  const tokens = tokenize(yaml, text, limits);
  if (!Array.isArray(tokens)) return unreadable([tokens]);
  const documents = [...new yaml.Composer(options).compose(tokens, true, text.length)];
  const errors = documents.flatMap((document) => document.errors);
  if (errors.length > 0) return unreadable(syntaxFaults(errors, text));

  const [first, second] = documents.filter(({ contents }) => contents && contents.range[0] < contents.range[1]);
  if (second) {
    const hint = 'give each its own file, or remove the "---" between them';
    return unreadable([{ offset: second.range[0], message: "the file holds more than one YAML document", hint }]);
  }
  const root = first?.contents ?? null;
  const { value, faults, aliased } = toValue(yaml, root, text, limits);

  const resolve = (node: unknown): unknown => (yaml.isAlias(node) ? aliased.get(node) : node);
  /** A map's own entry, or else the one that it merges in. */
  function entryOf(map: unknown, key: string): Yaml.Pair | undefined {
    const maps = new Set([map]);
    for (const at of maps) {
      if (!yaml.isMap(at)) continue;
      const entry = (name: string): Yaml.Pair | undefined =>
        at.items.findLast((pair) => keyText(yaml, resolve(pair.key)) === name);
      const own = entry(key);
      if (own) return own;
      const merged = resolve(entry("<<")?.value);
      for (const source of yaml.isSeq(merged) ? merged.items : [merged]) maps.add(resolve(source));
    }
    return undefined;
  }
  function nearest(path: Path): { key?: unknown; value: unknown } {
    let found: { key?: unknown; value: unknown } = { value: root };
    for (const part of path) {
      const node = resolve(found.value);
      const next = yaml.isSeq(node) ? { value: node.items[Number(part)] } : entryOf(node, String(part));
      if (!next?.value) return next && "key" in next ? next : found;
      found = next;
    }
    return found;
  }
  return {
    value,
    faults,
    offsetOf(path, onKey) {
      const { key, value: node } = nearest(path);
      const shown = onKey || !yaml.isScalar(node) ? (key ?? node) : node;
      return (yaml.isNode(shown) ? shown.range?.[0] : 0) ?? 0;
    },
    spellingOf: (path) => keyText(yaml, resolve(nearest(path).value)),
  };
}

/** Parses a lexeme at a time, to stop at a limit instead of after the whole file. */
function tokenize(yaml: typeof Yaml, text: string, limits: YamlLimits): Yaml.CST.Token[] | TextFault {
  const parser = new yaml.Parser();
  const tokens: Yaml.CST.Token[] = [];
  for (const lexeme of new yaml.Lexer().lex(text)) {
    for (const token of parser.next(lexeme)) tokens.push(token);
    const { stack, offset } = parser;
    // Beside the open collections, the stack holds the document and a scalar.
    if (stack.length > limits.depth + 2) return tooDeep(offset, limits.depth);
    const list = stack[2];
    // The last entry may be only a comment or a trailing comma. The exact count is checked later.
    if (list && "items" in list && list.items.length > limits.steps + 1 && isUnderSteps(stack[1])) {
      return { offset, ...tooManySteps(limits.steps) };
    }
  }
  return [...tokens, ...parser.end()];
}

function isUnderSteps(map: Yaml.CST.Token | undefined): boolean {
  const key = map && "items" in map ? map.items.at(-1)?.key : undefined;
  return key?.type === "scalar" && (key.source === "steps" || key.source === "nodes");
}

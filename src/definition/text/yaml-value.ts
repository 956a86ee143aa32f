import type * as Yaml from "yaml";
import { isObject, nestsDeeperThan, type Json, type JsonObject } from "../../model/json.ts";
import { notFinite, repeatedKey, tooDeep, type TextFault } from "./parsed.ts";
import { unquotedTemplate } from "./yaml-errors.ts";

type Node = Yaml.ParsedNode;

interface Conversion {
  /** Absent if it is past a limit. */
  readonly value?: Json;
  readonly faults: TextFault[];
  /** The node that each alias stands for. */
  readonly aliased: Map<Yaml.Alias, Node>;
}

const jsonTag = /^tag:yaml\.org,2002:(str|int|float|bool|null|map|seq)$/;

/** A scalar as it was typed, so that the key `1.10` is not `1.1`. */
export function keyText(yaml: typeof Yaml, node: unknown): string | undefined {
  if (!yaml.isScalar(node)) return undefined;
  return typeof node.value === "string" ? node.value : node.source;
}

/** The JSON value of a YAML tree. Aliases share their anchor's value, and what they would expand to is bounded. */
export function toValue(
  yaml: typeof Yaml,
  root: Node | null,
  text: string,
  limits: { readonly depth: number; readonly bytes: number },
): Conversion {
  const faults: TextFault[] = [];
  const aliased = new Map<Yaml.Alias, Node>();
  const anchors = new Map<string, { node: Node; value: Json; size: number }>();
  const mostExpanded = Math.min(limits.bytes, 2 ** 22 + 100 * text.length);
  let expanded = 0;

  function fail(node: Node, message: string, hint: string): null {
    faults.push({ offset: node.range[0], message, hint });
    return null;
  }

  function convert(node: Node | null): Json {
    if (node === null) return null;
    if (yaml.isAlias(node)) return follow(node);
    if (node.tag !== undefined && !jsonTag.test(node.tag)) {
      const tag = node.tag.replace("tag:yaml.org,2002:", "!!");
      fail(
        node,
        `the YAML tag ${tag} is not supported`,
        'remove it, or put quotes around a value that starts with "!"',
      );
    }
    const before = expanded;
    if (node.anchor) anchors.delete(node.anchor);
    const value = yaml.isScalar(node) ? scalar(node) : yaml.isSeq(node) ? node.items.map(convert) : map(node);
    if (node.anchor) anchors.set(node.anchor, { node, value, size: node.range[1] - node.range[0] + expanded - before });
    return value;
  }

  function follow(alias: Yaml.Alias.Parsed): Json {
    const anchor = anchors.get(alias.source);
    if (!anchor) {
      const hint = `define &${alias.source} above it and outside it, or put quotes around a value that starts with "*"`;
      return fail(alias, `the alias *${alias.source} has no anchor`, hint);
    }
    if (expanded > mostExpanded) return null;
    expanded += anchor.size;
    if (expanded > mostExpanded) {
      return fail(alias, `aliases expand to more than ${mostExpanded} bytes`, "use fewer aliases of large values");
    }
    aliased.set(alias, anchor.node);
    return anchor.value;
  }

  function scalar({ value, source, range }: Yaml.Scalar.Parsed): Json {
    if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
    if (typeof value === "string" || typeof value === "boolean" || value === null) return value;
    if (typeof value !== "number") return source;
    if (Number.isFinite(value)) return value;
    faults.push(notFinite(range[0], source));
    return source;
  }

  function map(node: Yaml.YAMLMap.Parsed): Json {
    const [start, end] = node.range;
    if (node.flow && text.startsWith("{{", start)) {
      faults.push(unquotedTemplate(start));
      return text.slice(start, end);
    }
    const entries = new Map<string, Json>();
    const merged: JsonObject[] = [];
    for (const { key, value } of node.items) {
      if (yaml.isAlias(key) || key.anchor) convert(key);
      const name = keyText(yaml, yaml.isAlias(key) ? aliased.get(key) : key);
      const plain = yaml.isScalar(key) && key.type === "PLAIN";
      if (name === undefined) fail(key, "a key must be text, not a list or a map", "put it in quotes");
      else if (plain && name === "<<") for (const source of mergeSources(key, convert(value))) merged.push(source);
      else {
        if (entries.has(name)) faults.push(repeatedKey(key.range[0], name));
        if (plain) checkPlainKey(key, name, value === null);
        entries.set(name, convert(value));
      }
    }
    for (const source of merged) {
      for (const [name, value] of Object.entries(source)) if (!entries.has(name)) entries.set(name, value);
    }
    return Object.fromEntries(entries);
  }

  function checkPlainKey(key: Node, name: string, alone: boolean): void {
    if (name.startsWith("\u00a0")) fail(key, "a no-break space is used to indent", "indent with ordinary spaces");
    else if (alone) {
      const hint = 'put a space after its colon, or quotes around a value that holds a comma; for null, write ": null"';
      fail(key, `${JSON.stringify(name)} is read as a key with no value`, hint);
    }
  }

  function mergeSources(key: Node, value: Json): JsonObject[] {
    const sources = Array.isArray(value) ? value : [value];
    if (sources.every(isObject)) return sources;
    // Null is what a faulty alias gives, and that has been reported.
    if (faults.length === 0 || !sources.includes(null)) fail(key, "<< merges only maps", "write <<: *name");
    return [];
  }

  const value = convert(root);
  if (expanded > mostExpanded) return { faults, aliased };
  if (nestsDeeperThan(value, limits.depth)) return { faults: [...faults, tooDeep(0, limits.depth)], aliased };
  return { value, faults, aliased };
}

import { RegraftError } from "../model/errors.ts";
import { isObject, type Json, type JsonObject } from "../model/json.ts";
import type { InsertionRules, Template } from "../model/template.ts";
import { type Findings, noReferences, referencesOf, type Report } from "./findings.ts";
import { createFrame, type Frame } from "./frame.ts";
import { compileText, type Part, renderText, soleInsertion } from "./text.ts";
import { renderUrl } from "./url.ts";

/** A compiled value. A constant is given as it is, never copied. */
type Node =
  | { readonly kind: "constant"; readonly value: Json }
  | { readonly kind: "text"; readonly parts: readonly Part[] }
  | { readonly kind: "list"; readonly items: readonly Node[] }
  | { readonly kind: "map"; readonly source: JsonObject; readonly fields: readonly (readonly [string, Node])[] };

function render(node: Node, frame: Frame, rules?: InsertionRules): Json {
  if (node.kind === "constant") return node.value;
  if (node.kind === "list") return node.items.map((item) => render(item, frame));
  if (node.kind === "text") {
    const sole = soleInsertion(node.parts);
    return sole ? sole.render(frame) : renderText(node.parts, frame);
  }
  // The copy has every key as its own, so assigning to `__proto__` sets that key.
  const map = { ...node.source };
  for (const [key, field] of node.fields) {
    const isUrl = rules?.[key] === "url" && field.kind === "text" && !soleInsertion(field.parts);
    map[key] = isUrl ? renderUrl(field.parts, frame) : render(field, frame);
  }
  return map;
}

/** Undefined for a value with no `{{` in it. `path` is where the value is, kept current for faults. */
function compile(value: Json, path: (string | number)[], findings: Findings): Node | undefined {
  if (typeof value === "string") {
    if (!value.includes("{{")) return undefined;
    const parts = compileText(value, findings);
    const isText = parts.every((part) => typeof part === "string");
    return isText ? { kind: "constant", value: parts.join("") } : { kind: "text", parts };
  }
  const compilePart = (part: Json, key: string | number): Node | undefined => {
    path.push(key);
    const node = compile(part, path, findings);
    path.pop();
    return node;
  };
  if (Array.isArray(value)) {
    const nodes = value.map(compilePart);
    if (nodes.every((node) => node === undefined)) return undefined;
    return { kind: "list", items: value.map((item, index) => nodes[index] ?? { kind: "constant", value: item }) };
  }
  if (!isObject(value)) return undefined;
  const fields: [string, Node][] = [];
  for (const [key, part] of Object.entries(value)) {
    const node = compilePart(part, key);
    if (node) fields.push([key, node]);
  }
  return fields.length === 0 ? undefined : { kind: "map", source: value, fields };
}

function insertsData(node: Node): boolean {
  if (node.kind === "list") return node.items.some(insertsData);
  if (node.kind === "map") return node.fields.some(([, field]) => insertsData(field));
  return node.kind === "text";
}

function breach(root: Node, rules: InsertionRules): string | undefined {
  const advice = 'pass the value in env, as in env: { NAME: "{{.input.name}}" }, and use "$NAME"';
  if (root.kind === "map") {
    const found = root.fields.find(([key, field]) => rules[key] === "forbid" && insertsData(field));
    return found && `"${found[0]}" may not hold a template, because the value would run as code; ${advice}`;
  }
  if (root.kind !== "text" || !soleInsertion(root.parts)) return undefined;
  const key = Object.keys(rules).find((name) => rules[name] === "forbid");
  return key && `the whole input may not be a template, because data could supply "${key}"; write it out and ${advice}`;
}

/** A value that is given as it is, whatever braces it holds. */
export function literalTemplate(value: Json): Template {
  return { source: value, references: noReferences, render: () => value, breaks: () => undefined };
}

/** Reports every fault and never throws. A template with a fault is not fit to render. */
export function compileTemplate(source: Json, report: Report): Template {
  const path: (string | number)[] = [];
  const findings: Findings = {
    steps: [],
    secrets: [],
    fault: (message, hint) => report({ path: [...path], message, hint }),
  };
  const root = compile(source, path, findings);
  if (root === undefined) return literalTemplate(source);
  return {
    source,
    references: referencesOf(findings),
    breaks: (rules) => breach(root, rules),
    render(bindings, rules) {
      const reason = rules && breach(root, rules);
      if (reason) throw new RegraftError("template_forbidden", reason);
      return render(root, createFrame(bindings), rules);
    },
  };
}

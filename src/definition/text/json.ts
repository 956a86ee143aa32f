import { createRequire } from "node:module";
import type * as Jsonc from "jsonc-parser";
import { isObject, parseJson, type Json } from "../../model/json.ts";
import type { Path } from "../findings.ts";
import { notFinite, repeatedKey, tooDeep, type Parsed, type TextFault } from "./parsed.ts";

/** Positions are needed only when something is wrong, so their parser loads then. */
const loadJsonc = (): typeof Jsonc => createRequire(import.meta.url)("jsonc-parser");

/** Reads valid JSON that is within the depth, and gives undefined for anything else. */
export function readJson(text: string, depth: number): Parsed | undefined {
  const { keys, respelt, infinite, tooDeepAt } = survey(text, depth);
  if (tooDeepAt >= 0) return undefined;
  let value: Json;
  try {
    value = parseJson(text);
  } catch {
    return undefined;
  }

  let root: Jsonc.Node | undefined;
  const tree = (): Jsonc.Node | undefined => (root ??= loadJsonc().parseTree(text));
  return {
    value,
    faults: [...infinite, ...(keys === countKeys(value) ? [] : repeatedKeys(text))],
    offsetOf(path, onKey) {
      const node = nearest(tree(), path);
      const atKey = node?.parent?.type === "property" && (onKey || node.children !== undefined);
      return (atKey ? node.parent : node)?.offset ?? 0;
    },
    spellingOf(path) {
      const node = respelt ? nearest(tree(), path) : undefined;
      return node && text.slice(node.offset, node.offset + node.length);
    },
  };
}

/** Why text is not JSON. Only the first fault is given, since those after it are mostly its echoes. */
export function jsonSyntaxFault(text: string, depth: number): TextFault {
  const { tooDeepAt } = survey(text, depth);
  if (tooDeepAt >= 0) return tooDeep(tooDeepAt, depth);
  const { visit, printParseErrorCode } = loadJsonc();
  let fault: TextFault | undefined;
  const hint = "JSON has double quotes, no comments and no trailing commas; a .yaml file is more lenient";
  const onError = (code: Jsonc.ParseErrorCode, offset: number): void => {
    if (fault) return;
    const before = text.slice(0, offset).trimEnd();
    const cause = printParseErrorCode(code).replace(/(?<=[a-z])(?=[A-Z])/g, " ");
    fault =
      before.endsWith(",") && /[\]}]/.test(text.charAt(offset))
        ? { offset: before.length - 1, message: "not valid JSON: a trailing comma", hint: "remove it" }
        : { offset, message: `not valid JSON: ${cause.toLowerCase()}`, hint };
  };
  visit(text, { onError }, { disallowComments: true });
  return fault ?? { offset: 0, message: "not valid JSON", hint };
}

interface Survey {
  keys: number;
  respelt: boolean;
  /** -1 if the depth is never passed. */
  tooDeepAt: number;
  readonly infinite: TextFault[];
}

/** One pass for what `JSON.parse` hides: repeated keys, the spelling of numbers, and their overflow. */
function survey(text: string, mostDepth: number): Survey {
  const found: Survey = { keys: 0, respelt: false, tooDeepAt: -1, infinite: [] };
  const number = /[\d.eE+-]+/y;
  let depth = 0;
  for (let at = 0; at < text.length && found.tooDeepAt < 0; at++) {
    const char = text.charAt(at);
    if (char === '"') {
      for (at++; at < text.length && text[at] !== '"'; at++) if (text[at] === "\\") at++;
    } else if (char === ":") found.keys++;
    else if (char === "}" || char === "]") depth = Math.max(0, depth - 1);
    else if (char === "{" || char === "[") {
      if (++depth > mostDepth) found.tooDeepAt = at;
    } else if (char === "-" || (char >= "0" && char <= "9")) {
      number.lastIndex = at;
      const typed = number.exec(text)?.[0] ?? char;
      found.respelt ||= String(Number(typed)) !== typed;
      if (!Number.isFinite(Number(typed)) && /[.eE]/.test(typed)) found.infinite.push(notFinite(at, typed));
      at += typed.length - 1;
    }
  }
  return found;
}

function countKeys(value: Json): number {
  if (typeof value !== "object" || value === null) return 0;
  const parts = Array.isArray(value) ? value : Object.values(value);
  return parts.reduce<number>((sum, part) => sum + countKeys(part), isObject(value) ? parts.length : 0);
}

function repeatedKeys(text: string): TextFault[] {
  const faults: TextFault[] = [];
  const open: Set<string>[] = [];
  loadJsonc().visit(text, {
    onObjectBegin: () => void open.push(new Set()),
    onObjectEnd: () => void open.pop(),
    onObjectProperty(key, offset) {
      if (open.at(-1)?.has(key)) faults.push(repeatedKey(offset, key));
      open.at(-1)?.add(key);
    },
  });
  return faults;
}

function nearest(root: Jsonc.Node | undefined, path: Path): Jsonc.Node | undefined {
  let node = root;
  for (const part of path) {
    const children = node?.children ?? [];
    const next =
      typeof part === "number" ? children[part] : children.findLast((entry) => entry.children?.[0]?.value === part);
    if (!next) break;
    node = next.type === "property" ? next.children?.[1] : next;
  }
  return node;
}

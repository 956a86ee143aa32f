import type { ASTNode } from "@marcbachmann/cel-js";
import { closest } from "../../model/suggest.ts";
import type { StepMap } from "../../model/template.ts";
import { type Evaluate, excerpt, Failure, type Frame, spend } from "../frame.ts";
import { describe, member, missing, otherKeys } from "../member.ts";
import { parsePath } from "../path.ts";
import { typeNames } from "./functions.ts";
import { type NodeOf, reject, type Scope, textOf } from "./scope.ts";

const values = ["input", "vars", "item", "index", "previous", "trigger", "run", "interrupt"] as const;
export const stepMaps: readonly StepMap[] = ["steps", "status", "errors", "approvals", "paired"];
const names = [...values, ...stepMaps, "secrets"];

const secretHint = 'name one secret, as in secrets.API_KEY or secrets["api-key"]';

function visibleSteps(frame: Frame): ReadonlySet<string> {
  return (frame.visible ??= new Set(frame.bindings.visibleSteps()));
}

function adviceFor(node: NodeOf<"id">, { source, use, locals }: Scope): string {
  const key = /\.(\w+(?:-\w+)*-)$/.exec(source.slice(Math.max(0, node.start - 200), node.start))?.[1];
  if (key !== undefined) return `a key with a hyphen is written ["${key}${node.args}"]`;
  const near = closest(node.args, [...locals, ...names]);
  const isPath = use === "template" && parsePath(`.${source}`) !== undefined;
  const output = isPath ? `{{.${excerpt(source)}}}` : `steps.${node.args}`;
  return `${near === undefined ? "" : `did you mean "${near}"? `}for a step's output, write ${output}`;
}

export function compileName(node: NodeOf<"id">, scope: Scope): Evaluate {
  const name = node.args;
  const slot = scope.locals.lastIndexOf(name);
  if (slot !== -1) return (frame) => frame.locals[slot];
  const value = values.find((known) => known === name);
  if (value) return ({ bindings }) => bindings[value];
  const map = stepMaps.find((known) => known === name);
  if (map) {
    return (frame) => {
      const ids = [...visibleSteps(frame)];
      spend(frame, ids.length * 20);
      return Object.fromEntries(ids.map((id) => [id, frame.bindings.lookup(map, id)]));
    };
  }
  if (name === "secrets") return reject(scope.findings, "secrets cannot be used as a whole", secretHint);
  if (typeNames.includes(name) && /\btype\s*\(/.test(scope.source)) return () => name;
  return reject(scope.findings, `unknown name "${name}" in ${excerpt(scope.source)}`, adviceFor(node, scope));
}

function constantKey(key: string | ASTNode): string | number | undefined {
  if (typeof key === "string") return key;
  if (key.op !== "value") return undefined;
  if (typeof key.args === "bigint") return Number.isSafeInteger(Number(key.args)) ? Number(key.args) : String(key.args);
  return typeof key.args === "string" ? key.args : undefined;
}

export function asKey(value: unknown): string | number {
  if (typeof value === "string" || typeof value === "number") return value;
  if (typeof value === "bigint" || typeof value === "boolean") return String(value);
  throw new Failure(`a key must be a string or a number, not ${describe(value)}`);
}

/**
 * What a path gives where it finds nothing. `strict` fails. `optional` gives undefined for a missing key. `present`
 * gives undefined also below null, and for a step that has no entry.
 */
export type Access = "strict" | "optional" | "present";

function compileEntry(map: StepMap, key: Evaluate<string | number>, access: Access): Evaluate {
  return (frame) => {
    const id = String(key(frame));
    const visible = visibleSteps(frame);
    if (visible.has(id)) return frame.bindings.lookup(map, id);
    if (access !== "strict") return undefined;
    throw new Failure(`${map} has no such step`, () => ` ("${excerpt(id)}")${otherKeys(id, [...visible])}`);
  };
}

export function isAccess(node: ASTNode): node is NodeOf<"." | "[]"> {
  return node.op === "." || node.op === "[]";
}

export function compileAccess(node: NodeOf<"." | "[]">, scope: Scope, access: Access): Evaluate {
  const [parent, selector] = node.args;
  const constant = constantKey(selector);
  const computed = constant === undefined && typeof selector !== "string" && scope.compile(selector, scope);
  const key: Evaluate<string | number> = computed ? (frame) => asKey(computed(frame)) : () => constant ?? "";
  const root = parent.op === "id" && !scope.locals.includes(parent.args) ? parent.args : undefined;
  const id = String(constant);

  if (root === "secrets") {
    if (computed) return reject(scope.findings, "the name of a secret cannot be computed", secretHint);
    scope.findings.secrets.push(id);
    return ({ bindings }) => bindings.secret(id);
  }
  const map = stepMaps.find((known) => known === root);
  if (map) {
    if (!computed) scope.findings.steps.push({ map, id });
    const entry: Evaluate = computed ? compileEntry(map, key, access) : ({ bindings }) => bindings.lookup(map, id);
    return access === "present" ? (frame) => entry(frame) ?? undefined : entry;
  }

  const above = isAccess(parent) ? compileAccess(parent, scope, access) : scope.compile(parent, scope);
  const path = textOf(parent, scope);
  return (frame) => {
    const value = above(frame);
    if (value === undefined || value === null) return access === "present" ? undefined : value;
    const name = key(frame);
    const found = member(value, name);
    if (found === undefined && access === "strict") throw missing(path, value, name, constant === undefined);
    return found;
  };
}

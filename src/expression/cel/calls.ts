import type { ASTNode } from "@marcbachmann/cel-js";
import { closest } from "../../model/suggest.ts";
import { type Evaluate, Failure } from "../frame.ts";
import { compilePattern, findFunction, type Implementation, knownSignatures, matches } from "./functions.ts";
import { macros } from "./macros.ts";
import { mismatch } from "./operators.ts";
import { type NodeOf, reject, type Scope } from "./scope.ts";

function nameIn(signature: string): string {
  return signature.replace(/^\.|\/.*/g, "");
}

/** `.split/2` as `a.split(b)`. */
function usage(signature: string): string {
  const count = signature.split("/")[1];
  const names = count === "*" ? ["a", "b", "…"] : ["a", "b", "c", "d"].slice(0, Number(count));
  return `${signature.startsWith(".") ? `${names.shift()}.` : ""}${nameIn(signature)}(${names.join(", ")})`;
}

function rejectCall(name: string, scope: Scope): Evaluate {
  const known = [...new Set([...Object.keys(macros), ...knownSignatures()])];
  const near = name === "length" || name === "len" ? "size" : closest(name, known.map(nameIn));
  const forms = known
    .filter((signature) => nameIn(signature) === near)
    .map(usage)
    .join(" or ");
  if (near === name) return reject(scope.findings, `${name}() is not called like that`, `write it as ${forms}`);
  const hint = near === undefined ? "docs/templates.md lists the functions" : `did you mean ${forms}?`;
  return reject(scope.findings, `unknown function "${name}"`, hint);
}

/** A pattern that the source spells out is compiled, and so checked, with the workflow. */
function withConstantPattern(pattern: ASTNode | undefined, scope: Scope): Implementation | undefined {
  if (pattern?.op !== "value" || typeof pattern.args !== "string") return undefined;
  try {
    return matches(compilePattern(pattern.args));
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    scope.findings.fault(`${error.message}${error.detail?.()}`, "RE2 has no look-around and no back-references");
    return undefined;
  }
}

export function compileCall(node: NodeOf<"call" | "rcall">, scope: Scope): Evaluate {
  const [name] = node.args;
  const nodes = node.op === "call" ? node.args[1] : [node.args[1], ...node.args[2]];
  const callee = node.op === "call" ? name : `.${name}`;
  const signature = `${callee}/${nodes.length}`;

  const [first, ...rest] = nodes;
  const macro = macros[signature] ?? macros[`${callee}/*`];
  if (macro && first) return macro([first, ...rest], scope);

  const found = findFunction(signature);
  if (found === undefined) return rejectCall(name, scope);
  const run = (name === "matches" ? withConstantPattern(nodes[1], scope) : undefined) ?? found;
  const parts = nodes.map((part) => scope.compile(part, scope));
  return (frame) => {
    const values = parts.map((part) => part(frame));
    const result = run(values, frame);
    if (result === undefined) throw mismatch(`${name}()`, values);
    return result;
  };
}

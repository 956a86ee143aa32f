import type { ASTNode } from "@marcbachmann/cel-js";
import type { Findings } from "../findings.ts";
import { type Evaluate, Failure, type Render, spend } from "../frame.ts";
import { compileCall } from "./calls.ts";
import { asKey, compileAccess, compileName } from "./names.ts";
import { binary, decide, negate, truthOf } from "./operators.ts";
import { reject, type Scope, textOf } from "./scope.ts";
import { readSyntax } from "./syntax.ts";
import { fromLibrary, toJson } from "./values.ts";

const mostDepth = 250;

function compileLiteral(literal: unknown, scope: Scope): Evaluate {
  if (typeof literal === "bigint" && !Number.isFinite(Number(literal))) {
    return reject(scope.findings, "a number is too large", "put it in quotes");
  }
  const value = fromLibrary(literal);
  return () => value;
}

function compileNode(node: ASTNode, outer: Scope): Evaluate {
  if (outer.depth > mostDepth) {
    return reject(outer.findings, `an expression may nest at most ${mostDepth} deep`, "use a list with in or exists()");
  }
  const scope = { ...outer, depth: outer.depth + 1 };
  const value = (part: ASTNode): Evaluate => compileNode(part, scope);
  const truth = (part: ASTNode): Evaluate<boolean> => truthOf(value(part), textOf(part, scope));
  switch (node.op) {
    case "value":
      return compileLiteral(node.args, scope);
    case "id":
      return compileName(node, scope);
    case ".":
    case "[]":
      return compileAccess(node, scope, "strict");
    case ".?":
    case "[?]":
      return reject(scope.findings, "optional access is not supported", "use has() or coalesce()");
    case "call":
    case "rcall":
      return compileCall(node, scope);
    case "list": {
      const items = node.args.map(value);
      return (frame) => items.map((item) => item(frame));
    }
    case "map": {
      const entries = node.args.map(([key, part]) => [value(key), value(part)] as const);
      return (frame) => {
        spend(frame, 10 * entries.length);
        return Object.fromEntries(entries.map(([key, part]) => [asKey(key(frame)), part(frame)]));
      };
    }
    case "?:": {
      const [test, yes, no] = [truth(node.args[0]), value(node.args[1]), value(node.args[2])];
      return (frame) => (test(frame) ? yes(frame) : no(frame));
    }
    case "||":
    case "&&": {
      const [decisive, sides] = [node.op === "||", node.args.map(truth)];
      return (frame) => decide(decisive, sides, (side) => side(frame), frame);
    }
    case "!_": {
      const test = truth(node.args);
      return (frame) => !test(frame);
    }
    case "-_": {
      const operand = value(node.args);
      return (frame) => negate(operand(frame));
    }
    default: {
      const [apply, left, right] = [binary[node.op], value(node.args[0]), value(node.args[1])];
      return (frame) => apply(left(frame), right(frame), frame);
    }
  }
}

/** Whether a node only picks a part of the bindings, which is JSON already and needs no copy. */
function onlySelects(node: ASTNode): boolean {
  if (node.op === "." || node.op === "[]") return onlySelects(node.args[0]);
  if (node.op === "?:") return onlySelects(node.args[1]) && onlySelects(node.args[2]);
  if (node.op === "call") return node.args[0] === "coalesce" && node.args[1].every(onlySelects);
  return node.op === "id" || (node.op === "value" && (node.args === null || typeof node.args === "string"));
}

export interface CompiledCel {
  /** Throws `Failure`. */
  readonly render: Render;
  /** The whole of it is wrapped in `raw()`. */
  readonly raw: boolean;
  /** Its value, if it is only a quoted string. */
  readonly constant?: string;
}

export function compileCel(source: string, use: Scope["use"], findings: Findings): CompiledCel {
  const scope: Scope = { source, use, findings, locals: [], depth: 0, compile: compileNode };
  const tree = readSyntax(scope);
  if (tree === undefined) {
    const render = (): never => {
      throw new Failure("it is not a valid expression");
    };
    return { render, raw: false };
  }
  const wrapped = use === "template" && tree.op === "call" && tree.args[0] === "raw" ? tree.args[1] : [];
  const node = (wrapped.length === 1 ? wrapped[0] : undefined) ?? tree;
  const evaluate = compileNode(node, scope);
  // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- narrowing would walk the value, which this avoids
  const render: Render = onlySelects(node) ? (evaluate as Render) : (frame) => toJson(evaluate(frame), frame);
  const constant = node.op === "value" && typeof node.args === "string" ? node.args : undefined;
  return { render, raw: node !== tree, constant };
}

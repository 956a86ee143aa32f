import type { ASTNode } from "@marcbachmann/cel-js";
import { type Evaluate, Failure, type Frame, spend } from "../frame.ts";
import { describe, isList, isMap } from "../member.ts";
import { compileAccess, isAccess } from "./names.ts";
import { decide, truthOf } from "./operators.ts";
import { reject, type Scope, textOf } from "./scope.ts";
import { keysOf } from "./values.ts";

/** A call that decides when its arguments are evaluated. A receiver is the first of `nodes`. */
type Macro = (nodes: readonly [ASTNode, ...ASTNode[]], scope: Scope) => Evaluate;

type Body<T> = (value: unknown, frame: Frame) => T;

/** An argument in which `variable` has a value. Each use is charged by the length of its source. */
function compileBody(variable: ASTNode | undefined, node: ASTNode | undefined, scope: Scope): Body<unknown>;
function compileBody(variable: ASTNode | undefined, node: ASTNode | undefined, scope: Scope, test: true): Body<boolean>;
function compileBody(
  variable: ASTNode | undefined,
  node: ASTNode | undefined,
  scope: Scope,
  test?: true,
): Body<unknown> {
  if (variable?.op !== "id" || node === undefined) {
    const fail = reject(
      scope.findings,
      "a macro needs a variable and an expression",
      "write it as list.map(x, x.name)",
    );
    return (_value, frame) => fail(frame);
  }
  const slot = scope.locals.length;
  const compiled = scope.compile(node, { ...scope, locals: [...scope.locals, variable.args] });
  const evaluate = test ? truthOf(compiled, textOf(node, scope)) : compiled;
  const cost = 2 + (node.end - node.start) / 4;
  return (value, frame) => {
    spend(frame, cost);
    frame.locals[slot] = value;
    return evaluate(frame);
  };
}

/** A loop over a list's items or a map's keys. Over null, it is null. */
function loop(range: ASTNode, scope: Scope, run: (items: readonly unknown[], frame: Frame) => unknown): Evaluate {
  const evaluate = scope.compile(range, scope);
  const text = textOf(range, scope);
  return (frame) => {
    const value = evaluate(frame);
    if (value === null) return null;
    if (isList(value)) return run(value, frame);
    if (isMap(value)) return run(keysOf(value, frame), frame);
    throw new Failure(`${text} must be a list or a map, but is ${describe(value)}`);
  };
}

function testing(run: (items: readonly unknown[], test: (item: unknown) => boolean, frame: Frame) => unknown): Macro {
  return ([range, variable, predicate], scope) => {
    const test = compileBody(variable, predicate, scope, true);
    return loop(range, scope, (items, frame) => run(items, (item) => test(item, frame), frame));
  };
}

const map: Macro = ([range, variable, ...rest], scope) => {
  const keep = rest.length === 2 ? compileBody(variable, rest[0], scope, true) : undefined;
  const transform = compileBody(variable, rest.at(-1), scope);
  return loop(range, scope, (items, frame) =>
    (keep ? items.filter((item) => keep(item, frame)) : items).map((item) => transform(item, frame)),
  );
};

const bind: Macro = ([receiver, variable, value, node], scope) => {
  if (receiver.op !== "id" || receiver.args !== "cel" || value === undefined) {
    return reject(scope.findings, "bind() belongs to cel", "write it as cel.bind(name, value, expression)");
  }
  const evaluate = scope.compile(value, scope);
  const body = compileBody(variable, node, scope);
  return (frame) => body(evaluate(frame), frame);
};

const has: Macro = ([node], scope) => {
  if (!isAccess(node)) return reject(scope.findings, "has() needs a path", "write it as has(input.name)");
  const find = compileAccess(node, scope, "present");
  return (frame) => find(frame) !== undefined;
};

const coalesce: Macro = (nodes, scope) => {
  const choices = nodes.map((node) =>
    isAccess(node) ? compileAccess(node, scope, "optional") : scope.compile(node, scope),
  );
  return (frame) => {
    for (const choice of choices) {
      const value = choice(frame);
      if (value !== undefined && value !== null) return value;
    }
    return null;
  };
};

const misplacedRaw: Macro = (_nodes, scope) =>
  reject(scope.findings, "raw() must wrap the whole of a template", "write it as {{ raw(input.path) }}");

/** By signature, in which `*` stands for any number of arguments but none. */
export const macros: Readonly<Record<string, Macro>> = {
  "has/1": has,
  "coalesce/*": coalesce,
  "raw/1": misplacedRaw,
  ".map/3": map,
  ".map/4": map,
  ".filter/3": testing((items, test) => items.filter(test)),
  ".exists/3": testing((items, test, frame) => decide(true, items, test, frame)),
  ".all/3": testing((items, test, frame) => decide(false, items, test, frame)),
  ".exists_one/3": testing((items, test) => items.filter(test).length === 1),
  ".bind/4": bind,
};

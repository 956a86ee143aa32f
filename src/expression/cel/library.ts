import { createRequire } from "node:module";
import type { ASTNode } from "@marcbachmann/cel-js";
import { messageOf } from "../../model/errors.ts";
import { once } from "../../model/once.ts";
import { excerpt, Failure } from "../frame.ts";
import { fromLibrary, toLibrary } from "./values.ts";

// cel-js parses, and supplies the standard functions and the arithmetic of time. Lists, maps and numbers are evaluated
// here, because its evaluator keeps int from double, cannot be interrupted, and rejects a map with a `constructor` key.

const require = createRequire(import.meta.url);

/** Undefined when it has no overload for the arguments' types. */
export type Builtin = (values: readonly unknown[]) => unknown;

const cel = once(() => {
  const library: typeof import("@marcbachmann/cel-js") = require("@marcbachmann/cel-js");
  const environment = new library.Environment({ unlistedVariablesAreDyn: true, limits: { maxAstNodes: 10_000 } });
  return { library, environment, builtins: new Map<string, Builtin>() };
});

/** The syntax tree, or what is wrong with the text. */
export function parse(source: string): ASTNode | string {
  const { library, environment } = cel();
  try {
    return environment.parse(source).ast;
  } catch (error) {
    if (!(error instanceof library.ParseError)) return messageOf(error);
    const rest = source.slice(error.range?.start ?? 0);
    return rest === "" ? "it ends too early" : `${error.summary}, at ${excerpt(rest)}`;
  }
}

/** Each function of the library as it is called: `name/1` for `name(a)`, and `.name/2` for `a.name(b)`. */
export const signatures = once((): readonly string[] =>
  cel()
    .environment.getDefinitions()
    .functions.filter(({ receiverType }) => !/optional|namespace/i.test(receiverType ?? ""))
    .map(({ name, receiverType, params }) =>
      receiverType ? `.${name}/${params.length + 1}` : `${name}/${params.length}`,
    ),
);

/** One operation of the library, written over its arguments `a0`, `a1` and `a2`. */
export function builtin(operation: string): Builtin {
  const { library, environment, builtins } = cel();
  const known = builtins.get(operation);
  if (known) return known;
  const program = environment.parse(operation);
  const run: Builtin = (values) => {
    const [a0, a1, a2] = values.map(toLibrary);
    try {
      return fromLibrary(program({ a0, a1, a2 }));
    } catch (error) {
      if (error instanceof Failure) throw error;
      const own = error instanceof library.EvaluationError;
      if (own && /overload|unsupported_type/.test(error.code)) return undefined;
      const name = /\w+(?=\()/.exec(operation)?.[0];
      throw new Failure(
        `${name ?? "the operation"} failed`,
        () => `: ${excerpt(own ? error.summary : messageOf(error))}`,
      );
    }
  };
  builtins.set(operation, run);
  return run;
}

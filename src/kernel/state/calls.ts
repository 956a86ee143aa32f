import type { CallSpec } from "../../model/calls.ts";
import type { Step } from "../../model/workflow.ts";
import type { Library } from "./run.ts";
import type { Calls } from "./scope.ts";

export function createCalls(): Calls {
  const history = { deliveries: [], seen: 0, sent: 0 };
  return { byKey: new Map(), counts: new Map(), compiled: new Map(), latest: new Map(), said: new Set(), ...history };
}

/** The spec and the step of a call, given the spec's JSON text. Throws `invalid_call`. */
export function compiledCall(library: Library, calls: Calls, text: string): { spec: CallSpec; step: Step } {
  let compiled = calls.compiled.get(text);
  if (!compiled) {
    const spec: CallSpec = JSON.parse(text);
    calls.compiled.set(text, (compiled = { spec, step: library.call(spec) }));
  }
  return compiled;
}

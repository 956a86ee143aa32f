import { expect } from "vitest";
import { compileTemplate, type TemplateFault } from "../../src/expression/index.ts";
import type { Json, JsonObject } from "../../src/model/json.ts";
import type { Bindings, InsertionRules, Template } from "../../src/model/template.ts";

export type Given = Partial<Bindings> & { readonly steps?: JsonObject };

export function bindingsOf({ steps = {}, ...given }: Given = {}): Bindings {
  return {
    input: null,
    vars: {},
    item: null,
    index: null,
    previous: null,
    trigger: null,
    run: { id: "r1" },
    interrupt: null,
    lookup: (map, id) => (map === "steps" ? (steps[id] ?? null) : `${map} of ${id}`),
    visibleSteps: () => Object.keys(steps),
    secret: (name) => `value-of-${name}`,
    ...given,
  };
}

export function faultsOf(source: Json): TemplateFault[] {
  const faults: TemplateFault[] = [];
  compileTemplate(source, (fault) => faults.push(fault));
  return faults;
}

export function compiled(source: Json): Template {
  return compileTemplate(source, (fault) => expect.unreachable(fault.message));
}

export function render(source: Json, given?: Given, rules?: InsertionRules): Json {
  return compiled(source).render(bindingsOf(given), rules);
}

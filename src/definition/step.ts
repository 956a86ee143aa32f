import type { Template } from "../model/template.ts";
import type { Dependency, Gate, Step, Target } from "../model/workflow.ts";
import { checkAgentConfig } from "./agent-config.ts";
import { readRules } from "./approve.ts";
import { quoted } from "./findings.ts";
import { buildGate } from "./gate.ts";
import { buildLimit, buildRecovery, buildRetry } from "./policies.ts";
import { entriesOf } from "./shape/collections.ts";
import { milliseconds } from "./shape/scalars.ts";
import type { GateSpec, StepSpec } from "./shape/step.ts";
import { complain, expressionAt, schemaAt, templateAt, within, type Site } from "./site.ts";

/** Compiles fields that have been read against their shape. A declared replacement is left to `compileStep`. */
export function buildStep(spec: StepSpec, site: Site, mayBeAgent = spec.agent_type !== undefined): Step {
  const id = spec.id ?? "";
  const { approve: rules, ...settings } = (mayBeAgent && spec.config) || {};
  if (mayBeAgent) checkAgentConfig(spec, site);
  const firstUse = site.uses.length;
  const itemsFrom = spec.items_from === undefined ? undefined : distinct(entriesOf(spec.items_from).map(([to]) => to));
  return {
    id,
    name: spec.name ?? id,
    target: targetOf(spec),
    dependsOn: buildDependencies(spec, itemsFrom, site),
    runIf: spec.run_if ?? "any",
    when: expressionAt(site, "when", spec.when),
    input: templateAt(site, "input", spec.input),
    config: templateAt(site, "config", rules === undefined ? spec.config : settings),
    approve: rules === undefined ? undefined : readRules(rules, within(site, "config", "approve")),
    outputSchema: schemaAt(site, "output_schema", spec.output_schema),
    timeout: milliseconds(spec.timeout),
    startTimeout: milliseconds(spec.start_timeout) ?? 3_600_000,
    retry: buildRetry(spec.retry_policy),
    recovery: buildRecovery(spec.recovery_policy, site),
    remembers: (spec.memory ?? spec.recovery_policy?.memory) !== undefined,
    gates: buildGates(spec, site),
    disabled: spec.disabled ?? false,
    continueOnError: spec.continue_on_error ?? false,
    atMostOnce: spec.at_most_once ?? false,
    priority: spec.priority ?? 0,
    estimate: milliseconds(spec.estimate) ?? 1000,
    forEach: buildForEach(spec, site),
    itemsFrom,
    flatten: false,
    repeat: buildRepeat(spec, site),
    budget: spec.budget,
    limit: buildLimit(spec.limit, site),
    literal: site.literal,
    // This comes after every field that compiles a template or a condition.
    references: distinct(site.uses.slice(firstUse).map((use) => use.step)),
    source: spec,
  };
}

export function distinct(ids: string[]): string[] {
  return ids.length < 2 ? ids : [...new Set(ids)];
}

function targetOf(spec: StepSpec): Target {
  if (spec.tool !== undefined) return { kind: "tool", name: spec.tool };
  if (spec.agent_type !== undefined) return { kind: "agent", name: spec.agent_type };
  if (spec.workflow !== undefined) return { kind: "workflow", name: spec.workflow };
  return { kind: "func", name: spec.id ?? "" };
}

function buildDependencies(spec: StepSpec, itemsFrom: readonly string[] | undefined, site: Site): Dependency[] {
  if (!spec.depends_on && !itemsFrom) return [];
  const edges = new Map<string, Dependency>();
  const isPlain = (edge: Dependency): boolean => !edge.when && !edge.predicate;
  for (const [entry, path] of entriesOf(spec.depends_on)) {
    const { step, when, predicate } = typeof entry === "string" ? { step: entry } : entry;
    if (!step) continue;
    const edge: Dependency = {
      step,
      ...(when !== undefined && { when: expressionAt(within(site, "depends_on", ...path), "when", when) }),
      ...(predicate && { predicate }),
    };
    const earlier = edges.get(step);
    if (earlier && !(isPlain(earlier) && isPlain(edge))) {
      const hint = "name it once, and join the conditions with || or &&";
      complain(site, ["depends_on", ...path], `depends_on names ${quoted(step)} twice`, hint);
    }
    edges.set(step, edge);
  }
  for (const step of itemsFrom ?? []) if (!edges.has(step)) edges.set(step, { step });
  return [...edges.values()];
}

function buildGates({ interrupt }: StepSpec, stepSite: Site): Gate[] {
  return entriesOf(interrupt).map(([gate, path]) => gateOf(gate, within(stepSite, "interrupt", ...path)));
}

export function gateOf(spec: GateSpec, site: Site): Gate {
  return buildGate(spec, spec.notify && buildStep({ id: "notify", ...spec.notify }, within(site, "notify")), site);
}

function buildForEach({ for_each: source }: StepSpec, site: Site): Template | undefined {
  if (source !== undefined && !Array.isArray(source) && !(typeof source === "string" && source.includes("{{"))) {
    const hint = 'write a template such as "{{.input.files}}", or a list such as [a, b]';
    complain(site, ["for_each"], "for_each does not give a list", hint);
  }
  return templateAt(site, "for_each", source);
}

function buildRepeat({ repeat }: StepSpec, site: Site): Step["repeat"] {
  const until = repeat && expressionAt(within(site, "repeat"), "until", repeat.until);
  return until && { until, max: repeat?.max ?? 1 };
}

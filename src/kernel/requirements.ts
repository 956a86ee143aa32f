import type { Offer, OfferKind } from "../model/calls.ts";
import { RegraftError } from "../model/errors.ts";
import { didYouMean } from "../model/suggest.ts";
import { standsFor } from "../model/tool-pattern.ts";
import { type ApprovalRule, ownScheduler, type Step, type Target, type Workflow } from "../model/workflow.ts";
import type { Surroundings } from "./protocol.ts";
import { isBuiltInScheduler } from "./state/scope.ts";

export function needsOffer({ kind }: Target): boolean {
  return kind === "tool" || kind === "agent" || kind === "any" || kind === "recovery";
}

export function offerFor(around: Surroundings, { kind, name }: Target): Offer | undefined {
  if (kind === "tool" || kind === "agent" || kind === "recovery") return around.offer(kind, name);
  return kind === "any" ? (around.offer("tool", name) ?? around.offer("agent", name)) : undefined;
}

export function isAvailable(around: Surroundings, target: Target): boolean {
  const offer = offerFor(around, target);
  return offer !== undefined && !offer.away;
}

function unknownOffer(around: Surroundings, user: string, kind: OfferKind | "any", name: string): RegraftError {
  const offers = around.offers();
  const other = offers.find((offer) => offer.name === name);
  const candidates = offers.filter((offer) => kind === "any" || offer.kind === kind).map((offer) => offer.name);
  const what = { any: "tool or agent", recovery: "recovery handler", tool: kind, agent: kind, scheduler: kind }[kind];
  const advice = other
    ? `; there is ${other.kind === "agent" ? "an agent (use agent_type)" : `a ${other.kind}`} of that name`
    : didYouMean(name, candidates) ||
      `; add a plugin that offers it, or see "regraft plugins" for what is loaded or broken`;
  return new RegraftError("unknown_tool", `${user} needs the ${what} "${name}", which is unknown${advice}`);
}

export function unknownWorkflow(around: Surroundings, id: string, user?: string): RegraftError {
  const advice = didYouMean(id, around.workflowIds()) || `; see "regraft workflows" for what is loaded or broken`;
  const message = user ? `${user} needs the workflow "${id}", which is unknown` : `there is no workflow "${id}"`;
  return new RegraftError("unknown_workflow", message + advice);
}

/** Refuses an entry of a tool list, or of a rule, that stands for nothing. */
export function checkToolName(around: Surroundings, entry: string, user: string): void {
  if (offerFor(around, { kind: "any", name: entry })) return;
  if (!around.offers().some((offer) => standsFor(entry, offer))) throw unknownOffer(around, user, "any", entry);
}

/** A rule that names no tool would hold nothing, and nobody would know. */
export function checkRules(around: Surroundings, rules: readonly ApprovalRule[], user: string): void {
  for (const { tool, gate } of rules) {
    checkToolName(around, tool, `approve of ${user}`);
    if (gate.notify) checkStep(around, gate.notify, `the notice of ${user}`);
  }
}

/** Refuses a step that names something absent, or that breaks its tool's rules. Gives the workflows that it calls. */
export function checkStep(around: Surroundings, step: Step, user = `step "${step.id}"`): Workflow[] {
  if (step.disabled) return [];
  const { target, recovery, gates, input } = step;
  const { kind, name } = target;
  if (kind === "tool" || kind === "agent" || kind === "any") {
    const offer = offerFor(around, target);
    if (!offer) throw unknownOffer(around, user, kind, name);
    const broken = offer.templates && input?.breaks(offer.templates);
    if (broken) throw new RegraftError("template_forbidden", `${user}: ${broken}`);
  }
  for (const { notify } of gates) if (notify) checkStep(around, notify, `the notice of ${user}`);
  if (step.approve) checkRules(around, step.approve, user);
  if (recovery?.handler && !around.offer("recovery", recovery.handler))
    throw unknownOffer(around, user, "recovery", recovery.handler);
  for (const [field, spareKind] of [
    ["tool", "tool"],
    ["agent_type", "agent"],
  ] as const) {
    for (const spare of recovery?.replacements.map((each) => each.with[field]) ?? []) {
      if (typeof spare === "string" && !around.offer(spareKind, spare))
        throw unknownOffer(around, `the replacement of ${user}`, spareKind, spare);
    }
  }
  if (kind !== "workflow") return [];
  const nested = around.workflow(name);
  if (!nested) throw unknownWorkflow(around, name, user);
  return [nested];
}

/** Checks every step of a workflow, and of those that it calls. */
export function checkWorkflow(around: Surroundings, first: Workflow): void {
  const workflows = new Set([first]);
  for (const workflow of workflows) {
    const { id, scheduler, steps } = workflow;
    if (steps.length > around.limits.runNodes) {
      throw new RegraftError(
        "too_many_nodes",
        `workflow "${id}" has ${steps.length} steps, and a run may have ${around.limits.runNodes} nodes (limits.run_nodes)`,
      );
    }
    if (!isBuiltInScheduler(scheduler) && scheduler !== ownScheduler && !around.offer("scheduler", scheduler)) {
      throw unknownOffer(around, `workflow "${id}"`, "scheduler", scheduler);
    }
    for (const step of steps) {
      const user = workflow === first ? undefined : `step "${step.id}" of workflow "${id}"`;
      for (const nested of checkStep(around, step, user)) workflows.add(nested);
    }
  }
}

import type { Offer } from "../model/calls.ts";
import { RegraftError } from "../model/errors.ts";
import { canonicalText, isObject, type Json } from "../model/json.ts";
import type { Template } from "../model/template.ts";
import { standsFor } from "../model/tool-pattern.ts";
import type { ApprovalRule } from "../model/workflow.ts";
import { type Names, namesFor } from "./bindings.ts";
import { offerFor } from "./requirements.ts";
import { authorOf, type Node } from "./state/node.ts";
import { rulesOfProfiles } from "./state/terms.ts";
import { profilesOf } from "./terms.ts";
import { faultOf, type Turn } from "./turn.ts";

/** An `approve` rule, and the agent that has it. */
export interface Hold {
  readonly rule: ApprovalRule;
  readonly holder: Node;
}

/** A step's own rules and its profiles'. One that has not started has pinned no profile, so today's stand in. */
export function rulesOf({ run, around }: Turn, { step, terms }: Node): readonly ApprovalRule[] {
  const { config } = step.source;
  const named = isObject(config) ? config.profile : undefined;
  const kept = terms?.rules ?? rulesOfProfiles(run.library, profilesOf(around, offerFor(around, step.target), named));
  return [...kept, ...(step.approve ?? [])];
}

/**
 * The rules that name a node's tool, the innermost first. They come from the agents around it, from a function that
 * added it or one of those to the graph, and from any step that it or one of those has replaced.
 */
export function rulesOver(turn: Turn, node: Node, offer: Offer | undefined): Hold[] {
  const holds: Hold[] = [];
  if (!offer || !(node.scope.owner ?? node.sponsor ?? node.replaces)) return holds;
  const first = authorOf(node);
  const nodes = new Set([first]);
  for (const holder of nodes) {
    for (const next of [holder.replaces, holder.sponsor, holder.scope.owner]) if (next) nodes.add(next);
    if (holder === first || (!holder.terms && holder.current)) continue;
    for (const rule of rulesOf(turn, holder)) if (standsFor(rule.tool, offer)) holds.push({ rule, holder });
  }
  return holds;
}

function namesOver(turn: Turn, { holder }: Hold, input: Json): Names {
  return Object.assign(namesFor(turn, holder), { args: input });
}

/** What an expression gives, or undefined if these arguments make it fail. */
function attempt<Result>(evaluate: () => Result): Result | undefined {
  try {
    return evaluate();
  } catch (error) {
    return void faultOf(error);
  }
}

/** Those of the rules that hold a call with this input, each once. A `when` that cannot be evaluated holds it. */
export function holding(turn: Turn, node: Node, holds: readonly Hold[], input: Json): Hold[] {
  const applying = holds.filter((hold) => attempt(() => hold.rule.when?.test(namesOver(turn, hold, input))) ?? true);
  const [first] = applying;
  if (first && node.role === "notice") {
    const why = `needs approval under "${first.holder.path}", so it cannot send a notice`;
    throw new RegraftError("tool_not_allowed", `"${node.step.target.name}" ${why}`);
  }
  return [...new Map(applying.map((hold) => [canonicalText(hold.rule.source), hold])).values()];
}

/** A rule's message or payload. Arguments that it cannot be made from are for the approver to see all the same. */
export function showFor(turn: Turn, hold: Hold, input: Json): (template: Template) => Json {
  return (template) => attempt(() => template.render(namesOver(turn, hold, input))) ?? null;
}

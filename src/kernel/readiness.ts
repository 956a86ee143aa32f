import type { SkipReason } from "../model/views.ts";
import { namesFor } from "./bindings.ts";
import { failNode } from "./failure.ts";
import { sharedState } from "./inputs.ts";
import { rowsAlong } from "./join.ts";
import type { Link, Node } from "./state/node.ts";
import { consult, emit, faultOf, type Turn } from "./turn.ts";
import { skipReasons } from "./wire.ts";

type EdgeState = "live" | "dead" | "blocked";

function stateAfter({ status, skipReason, tolerated }: Node): EdgeState {
  if (status === "completed" || skipReason === "disabled" || (status === "failed" && tolerated)) return "live";
  return skipReason === "not_taken" ? "dead" : "blocked";
}

export function edgeState(turn: Turn, edge: Link): EdgeState {
  const state = stateAfter(edge.from.value);
  if (state !== "live") return state;
  const { when, branch, predicate, step } = edge.data;
  const to = edge.to.value;
  if (predicate && to.deadEdges?.includes(step)) return "dead";
  if (branch !== undefined && rowsAlong(edge).length === 0) return "dead";
  return !when || when.test(namesFor(turn, to)) ? "live" : "dead";
}

export function isBlocked(node: Node): boolean {
  return node.step.runIf !== "always" && node.place.incoming.some((edge) => stateAfter(edge.from.value) === "blocked");
}

function passesEdges(turn: Turn, node: Node): boolean {
  const { incoming } = node.place;
  if (node.step.runIf === "always" || incoming.length === 0) return true;
  const isLive = (edge: Link): boolean => edgeState(turn, edge) === "live";
  return node.step.runIf === "all" ? incoming.every(isLive) : incoming.some(isLive);
}

/** A step with items checks its `when` for each item, and a loop checks it once. */
function reasonToSkip(turn: Turn, node: Node): SkipReason | undefined {
  const { when, disabled } = node.step;
  if (!passesEdges(turn, node)) return "not_taken";
  if (when && node.layer !== "items" && node.role !== "round" && !when.test(namesFor(turn, node))) return "not_taken";
  return disabled ? "disabled" : undefined;
}

export function skip(turn: Turn, node: Node, reason: SkipReason): void {
  emit(turn, node, { case: "stepSkipped", value: { reason: skipReasons.code[reason] } });
}

/** Asks a builder's predicates about the edges that they decide. True while the answer is out. */
function awaitsPredicates(turn: Turn, node: Node): boolean {
  const { code } = node.scope.workflow.definition;
  if (code === undefined || node.deadEdges) return false;
  const from = node.place.incoming.filter((edge) => edge.data.predicate && stateAfter(edge.from.value) === "live");
  if (from.length === 0) return false;
  const question = { code, name: node.key, from: from.map((edge) => edge.data.step), state: sharedState(node) };
  consult(turn, { kind: "edges", node }, { kind: "edges", ...question });
  return true;
}

/** Decides a node whose dependencies have all ended. True if it is to run. */
export function admit(turn: Turn, node: Node): boolean {
  if (!isBlocked(node) && awaitsPredicates(turn, node)) return false;
  let reason: SkipReason | undefined;
  try {
    reason = isBlocked(node) ? "blocked" : reasonToSkip(turn, node);
  } catch (error) {
    failNode(turn, node, faultOf(error));
    return false;
  }
  if (reason) skip(turn, node, reason);
  else node.admitted = true;
  return !reason;
}

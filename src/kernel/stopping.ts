import type { Fault } from "../model/calls.ts";
import { hasEnded } from "../model/views.ts";
import { abort } from "./attempts.ts";
import { withdraw } from "./interrupts.ts";
import { isBlocked, skip } from "./readiness.ts";
import { isNeedless } from "./state/aides.ts";
import type { Node } from "./state/node.ts";
import type { Scope } from "./state/scope.ts";
import { emit, type Turn } from "./turn.ts";
import { toFailure } from "./wire.ts";

/** Makes a scope fail or, with no fault, be cancelled. The second time, its clean-up steps are stopped too. */
export function closeScope(turn: Turn, scope: Scope, reason: string, fault?: Fault): void {
  if (scope.owner) abort(turn, scope.owner, reason);
  emit(turn, scope.owner, { case: "scopeClosing", value: { reason, error: fault && toFailure(fault) } });
}

export function mustStop(node: Node): boolean {
  const { closing, forced } = node.scope;
  if (!node.current || isNeedless(node)) return true;
  if (!closing) return false;
  const subject = node.role === "notice" ? (node.interrupt?.node ?? node) : node;
  return forced || (subject.role !== "step" && subject.role !== "aide") || subject.step.runIf !== "always";
}

function cancel(turn: Turn, node: Node, reason: string): void {
  withdraw(turn, node);
  abort(turn, node, reason);
  emit(turn, node, { case: "stepCancelled", value: { message: reason } });
}

/**
 * Takes a node that must stop one step towards its end. A container first lets its scope clean up, and a step that
 * has not been decided waits its turn, so that clean-up steps still run in the order of the graph.
 */
export function stop(turn: Turn, node: Node): void {
  const { scope, inner } = node;
  if (!node.current) return cancel(turn, node, node.removed ? "it was removed" : "it was replaced");
  const reason = scope.closing?.reason ?? "";
  if (inner && inner.open > 0) {
    if (!inner.closing) closeScope(turn, inner, reason);
    if (scope.forced && !inner.forced) closeScope(turn, inner, reason);
  } else if (node.admitted || node.unmet === 0) {
    if (!node.admitted && isBlocked(node)) skip(turn, node, "blocked");
    else cancel(turn, node, reason);
  }
}

/** Cancels a node and all that is inside it at once, with no clean-up. */
export function cancelTree(turn: Turn, top: Node, reason: string): void {
  const nodes = [top];
  for (const { inner } of nodes) {
    if (inner && inner.open > 0) for (const node of inner.nodes) nodes.push(node);
  }
  for (const node of nodes.toReversed()) if (!hasEnded(node.status)) cancel(turn, node, reason);
}

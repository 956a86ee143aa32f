import type { Fault } from "../model/calls.ts";
import { hashOf } from "../model/hash.ts";
import { announceAgent } from "./functions.ts";
import { distil, memoryOf } from "./lessons.ts";
import { beginRecovery } from "./recovery.ts";
import type { Node } from "./state/node.ts";
import type { Scope } from "./state/scope.ts";
import { closeScope } from "./stopping.ts";
import { emit, type Turn } from "./turn.ts";
import { toFailure } from "./wire.ts";

/** Trying again, in any way, would break a promise that the user was given. */
const final: ReadonlySet<string> = new Set(["budget_exceeded", "outcome_unknown"]);

/** An attempt that ended in one of these ways may have taken effect all the same. */
const cutShort: ReadonlySet<string> = new Set(["timeout", "crashed", "stalled"]);

/** By its code, the steps around an `at_most_once` step know not to try again either. */
export function unknownOutcome(what: string): Fault {
  const message = `${what}; at_most_once forbids another attempt, so check whether this one took effect, then resume the run or replace the step`;
  return { code: "outcome_unknown", message, permanent: true };
}

function retryDelay({ run }: Turn, node: Node, fault: Fault): number | undefined {
  const { retry } = node.step;
  const failures = node.trouble?.failures ?? 0;
  if (!retry || fault.permanent || failures + 1 >= retry.maxAttempts) return undefined;
  // Up to a fifth more, and different for every run and event, so that runs which failed together come back apart.
  const jitter = retry.jitter ? Number.parseInt(hashOf(`${run.id}:${run.seq}`).slice(0, 4), 16) / 0x10000 / 5 : 0;
  const delay =
    retry.initialDelay && Math.min(retry.maxDelay, retry.initialDelay * retry.multiplier ** failures * (1 + jitter));
  return Math.ceil(Math.max(delay, fault.retryAfterMs ?? 0));
}

/** A failed attempt is retried, handed to recovery, or ends the node, in that order. */
export function failAttempt(turn: Turn, node: Node, cause: Fault): void {
  const unknown = node.step.atMostOnce && (cause.outcomeUnknown || cutShort.has(cause.code));
  const fault = placed(node, unknown ? { ...cause, ...unknownOutcome(cause.message) } : cause);
  const memory = memoryOf(node);
  if (memory) turn.effects.push({ type: "remember", memory, lesson: distil(node, fault) });
  if (final.has(fault.code)) return failNode(turn, node, fault);
  const delay = retryDelay(turn, node, fault);
  if (delay !== undefined)
    return emit(turn, node, { case: "stepRetrying", value: { error: toFailure(fault), until: turn.at + delay } });
  return node.step.recovery ? beginRecovery(turn, node, fault) : failNode(turn, node, fault);
}

function placed(node: Node, fault: Fault): Fault {
  return fault.stepId ? fault : { ...fault, stepId: node.path };
}

/** Ends a node as failed and, unless that is tolerated, does what its workflow's `on_failure` says. */
export function failNode(turn: Turn, node: Node, cause: Fault): void {
  const fault = placed(node, cause);
  emit(turn, node, { case: "stepFailed", value: { error: toFailure(fault) } });
  if (!node.current) return;
  announceAgent(turn, node, "workflowAgentFailed", fault);
  const { scope } = node;
  if (node.tolerated || scope.kind === "rounds" || scope.closing) return;
  const { onFailure } = scope.workflow;
  if (onFailure === "cancel") closeScope(turn, scope, `step "${node.path}" failed`, fault);
  else if (onFailure === "pause" && !turn.run.paused && !isWindingDown(scope)) pauseOver(turn, fault);
}

export function pauseOver(turn: Turn, fault: Fault): void {
  emit(turn, undefined, { case: "workflowPaused", value: { error: toFailure(fault) } });
}

export function isWindingDown(from: Scope): boolean {
  for (let scope: Scope | undefined = from; scope; scope = scope.owner?.scope) if (scope.closing) return true;
  return false;
}

/** What a scope that has nothing left to do fails with, if anything. */
export function faultOfScope(scope: Scope): Fault | undefined {
  if (scope.closing) return scope.closing.fault;
  const [first] = scope.failed ?? [];
  return first?.trouble?.fault;
}

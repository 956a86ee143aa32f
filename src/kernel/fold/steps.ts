import type { Failure } from "../../gen/regraft/v1/common_pb.ts";
import type {
  RecoveryDecided,
  RecoveryStarted,
  StepCompleted,
  StepLost,
  StepRetrying,
  StepStarted,
  StepWaiting,
} from "../../gen/regraft/v1/event_pb.ts";
import { distil, mergeLesson } from "../lessons.ts";
import { budgetStateOf } from "../state/accounts.ts";
import { collect, resultsTextOf } from "../state/items.ts";
import { type Node, troubleOf } from "../state/node.ts";
import { extrasOf, isHeld, nodeAt, type Run, visit } from "../state/run.ts";
import { holdSlot } from "../state/slots.ts";
import { type RecordedTerms, rulesOfProfiles } from "../state/terms.ts";
import { arm, updateWorkClock } from "../state/timers.ts";
import { read, readObject, readText, toFault, waitReasons } from "../wire.ts";
import { end, release, setWait, succeed, successorOf, undispatch } from "./membership.ts";

export const defaultTimeout = 10 * 60_000;

export function started(run: Run, node: Node, event: StepStarted, at: number): void {
  setWait(run, node, undefined);
  node.status = "running";
  node.admitted = true;
  node.ready = undefined;
  node.attempts = event.attempt;
  node.dispatch++;
  node.startedAt ??= at;
  if (node.trouble) node.trouble.cutOff = false;
  if (event.input) node.input = readText(run, event.input);
  if (event.inputFrom) node.input = resultsTextOf(nodeAt(run, event.inputFrom));
  if (event.terms) {
    const terms: RecordedTerms = JSON.parse(event.terms.json);
    node.terms = { ...terms, rules: rulesOfProfiles(run.library, terms.profiles) };
  }
  if (event.seed) {
    const lessons = event.lessons.map(({ $typeName: _typeName, ...lesson }) => lesson);
    node.pin = { code: event.code, seed: event.seed, lessons, startedAt: at, budget: budgetStateOf(run, node) };
  } else if (node.pin && event.code) {
    node.pin.code = event.code;
  }
  if (!node.hosted) return;
  run.dispatched.add(node);
  if (node.inner) return updateWorkClock(run, node.inner, at);
  holdSlot(run, node, true, at);
  const timeout = node.step.timeout ?? defaultTimeout;
  node.deadline = timeout === Infinity ? 0 : at + timeout;
  arm(run, node);
}

export function completed(run: Run, node: Node, event: StepCompleted, at: number): void {
  node.output = node.inner?.kind === "items" ? collect(node, node.inner) : read(run, event.output);
  if (node.inner) node.inner.resultsText = undefined;
  node.branch = event.branch;
  if (event.writes) node.writes = readObject(run, event.writes);
  if (event.signal) extrasOf(run).signals.get(event.signal)?.shift();
  if (node.trouble) node.trouble.fault = undefined;
  end(run, node, "completed", at);
}

function learn(node: Node, failure: Failure | undefined): void {
  const trouble = troubleOf(node);
  trouble.fault = toFault(failure);
  if (trouble.fault) trouble.lessons = mergeLesson(trouble.lessons, distil(node, trouble.fault));
}

export function failed(run: Run, node: Node, failure: Failure | undefined, at: number): void {
  // Recovery has drawn the lesson already.
  if (node.wait?.reason === "recovery") troubleOf(node).fault = toFault(failure);
  else learn(node, failure);
  end(run, node, "failed", at);
}

/** The next attempt of a container opens a fresh scope. */
function awaitRetry(run: Run, node: Node, until: number): void {
  node.inner = node.pin = undefined;
  setWait(run, node, { reason: "retry", until, name: "" });
}

export function retrying(run: Run, node: Node, event: StepRetrying, at: number): void {
  release(run, node, at);
  learn(node, event.error);
  troubleOf(node).failures++;
  awaitRetry(run, node, event.until);
}

export function lost(run: Run, node: Node, event: StepLost): void {
  // The time for which the daemon was away does not count against a container's timeout.
  undispatch(run, node, run.at);
  setWait(run, node, undefined);
  const trouble = troubleOf(node);
  trouble.cutOff = true;
  if (event.crashed) trouble.crashes++;
  node.live = false;
  node.status = node.inner ? "running" : "pending";
  visit(run, node);
}

export function waiting(run: Run, node: Node | undefined, event: StepWaiting, at: number): void {
  const reason = waitReasons.word(event.reason);
  if (reason === "limit") {
    const extras = extrasOf(run);
    const number = node?.number ?? 0;
    const permit = { key: event.name, limit: event.limit, since: at, held: false };
    extras.permits.set(number, [...(extras.permits.get(number) ?? []), permit]);
    extras.permitsChanged = true;
  }
  if (!node) return;
  undispatch(run, node, at);
  // A held run gives its functions no results, so this one may have some still to take.
  if (node.inner?.calls) node.inner.calls.seen = isHeld(run) ? -1 : node.inner.calls.deliveries.length;
  setWait(run, node, { reason, until: event.until, name: event.name });
}

export function grantPermits(run: Run, number: number): void {
  const extras = extrasOf(run);
  for (const permit of extras.permits.get(number) ?? []) permit.held = true;
  extras.permitsChanged = true;
}

export function woken(run: Run, node: Node): void {
  const reason = node.wait?.reason;
  setWait(run, node, undefined);
  if (reason === "limit") grantPermits(run, node.number);
  if (reason === "calls") run.dispatched.add(node);
  node.status = reason === "calls" ? "running" : "pending";
  visit(run, node);
}

export function recoveryStarted(run: Run, node: Node, event: RecoveryStarted, at: number): void {
  release(run, node, at);
  learn(node, event.error);
  troubleOf(node).round = event.round;
  if (node.aides) node.aides.recovery = undefined;
  setWait(run, node, { reason: "recovery", until: 0, name: "" });
  visit(run, node);
}

/** Unless the decision is to retry, `step.failed` follows. */
export function recoveryDecided(run: Run, old: Node, event: RecoveryDecided): void {
  if (event.strategy === "retry") {
    troubleOf(old).failures = 0;
    awaitRetry(run, old, event.until);
  }
  if (event.strategy !== "replace_node") return;
  const fields = readObject(run, event.replacement);
  const base = (event.choice && old.step.original) || old.step;
  const original = event.choice && !fields["recovery_policy"] ? base : undefined;
  const step = { ...run.library.overlay(base, fields), original };
  const node = successorOf(old, old.key, old.step.gates.length > 0 ? { ...step, gates: old.step.gates } : step);
  troubleOf(node).round = troubleOf(old).round;
  if (event.declared && old.approval && old.approval.passed >= old.step.gates.length) {
    node.approval = { ...old.approval, inherited: true };
  }
  node.place.value = node;
  node.admitted = true;
  succeed(run, old, node);
  if (event.until !== 0) awaitRetry(run, node, event.until);
}

import type { Delivery } from "../../model/calls.ts";
import { hasEnded, type StepStatus, type WaitReason } from "../../model/views.ts";
import { budgetStateOf } from "../state/accounts.ts";
import { awaitsCleanup, servedBy, worktreeOf } from "../state/aides.ts";
import { Node, troubleOf, type Wait } from "../state/node.ts";
import { rejectionOf } from "../state/rejection.ts";
import { type Run, visit } from "../state/run.ts";
import type { Scope } from "../state/scope.ts";
import { holdSlot } from "../state/slots.ts";
import { arm, updateWorkClock } from "../state/timers.ts";
import type { Step } from "../../model/workflow.ts";

// How nodes join, end in and come back into a scope. The counts that readiness rests on are kept here alone.

/** Gives a node its number, and counts it as open. */
export function enrol(run: Run, node: Node): void {
  node.number = run.nodes.push(node);
  node.scope.nodes.push(node);
  node.scope.open++;
  if (node.step.gates.length > 0) node.scope.gated = true;
}

const selfWaking: ReadonlySet<WaitReason | undefined> = new Set(["retry", "sleep", "limit"]);

export function setWait(run: Run, node: Node, wait: Wait | undefined): void {
  if (!wait && !node.wait) return;
  run.selfWaking += Number(selfWaking.has(wait?.reason)) - Number(selfWaking.has(node.wait?.reason));
  run.stranded += Number(wait?.reason === "plugin") - Number(node.wait?.reason === "plugin");
  node.wait = wait;
  if (!wait) return void run.waiting.delete(node);
  node.status = "waiting";
  node.admitted = true;
  run.waiting.add(node);
  arm(run, node);
}

/** User code is no longer at work on the node. */
export function undispatch(run: Run, node: Node, at: number): void {
  node.deadline = 0;
  if (!run.dispatched.delete(node)) return;
  run.idle.delete(node);
  holdSlot(run, node, false, at);
  if (node.inner) updateWorkClock(run, node.inner, at);
}

export function dropPermits({ extras }: Run, number: number): void {
  if (extras?.permits.delete(number)) extras.permitsChanged = true;
}

/** Lets go of all that an attempt holds. */
export function release(run: Run, node: Node, at: number): void {
  undispatch(run, node, at);
  setWait(run, node, undefined);
  dropPermits(run, node.number);
  node.ready = undefined;
  node.live = false;
  node.consulting = false;
}

export function visitOpen(run: Run, scope: Scope): void {
  for (const node of scope.nodes) if (!hasEnded(node.status)) visit(run, node);
}

/** A node and its aides wait for each other to end. */
function visitPartners(run: Run, { errand, aides }: Node): void {
  if (!errand && !aides) return;
  const subject = errand && servedBy(errand);
  for (const node of [subject, ...Object.values(subject?.aides ?? aides ?? {})]) if (node) visit(run, node);
}

/** One node fewer is open in a scope. */
export function leave(run: Run, from: Scope): void {
  let scope = from;
  while (--scope.open === 0 && scope.owner) {
    if (!scope.lingering) return visit(run, scope.owner);
    scope.lingering = false;
    visitPartners(run, scope.owner);
    scope = scope.owner.scope;
  }
}

export function end(run: Run, node: Node, status: StepStatus, at: number): void {
  const { scope, inner } = node;
  release(run, node, at);
  node.status = status;
  node.endedAt = at;
  if (node.role === "step" && run.extras?.queued.length) run.extras.checkpoint = true;
  if (inner && inner.open > 0 && !inner.lingering) {
    inner.closing ??= { fault: undefined, reason: `"${node.path}" has ended` };
    inner.lingering = true;
    scope.open++;
    visitOpen(run, inner);
  }
  visitPartners(run, node);
  if (!node.current) return;
  for (const { to } of node.place.outgoing) if (--to.value.unmet === 0) visit(run, to.value);
  if (status === "failed" && !node.tolerated) (scope.failed ??= new Set()).add(node);
  leave(run, scope);
  if (scope.calls && scope.owner) {
    // A function hears of an isolated agent once its clean-up has put the work on the branch.
    const done = node.errand?.duty === "cleanup" ? servedBy(node.errand) : node;
    if (done.call && hasEnded(done.status) && !awaitsCleanup(done)) {
      done.call.endedTick = run.ticks;
      if (done.status !== "cancelled") scope.calls.deliveries.push(deliveryOf(run, done, done.call.key, at));
    }
    updateWorkClock(run, scope, at);
    visit(run, scope.owner);
  }
}

function deliveryOf(run: Run, node: Node, key: string, at: number): Delivery {
  const fault = node.status === "skipped" ? rejectionOf(node) : node.status === "failed" && node.trouble?.fault;
  const budget = budgetStateOf(run, node.scope.owner ?? node);
  const worktree = worktreeOf(node);
  return {
    key,
    at,
    output: node.output,
    budget,
    ...(fault && { fault }),
    ...(worktree && { worktree: { path: worktree.path, branch: worktree.branch } }),
    ...(node.account && { usage: node.account.spent }),
  };
}

/** Takes back the effect that a node's end had on its scope and its successors. */
function unend(node: Node): void {
  node.scope.failed?.delete(node);
  for (const { to } of node.place.outgoing) to.value.unmet++;
}

/** Makes an ended node pending again, with fresh retries and, for a loop that had used them up, fresh rounds. */
export function reopen(run: Run, node: Node): void {
  unend(node);
  node.scope.open++;
  const fault = node.status === "failed" ? node.trouble?.fault : undefined;
  if (node.inner && fault?.code === "repeat_exhausted" && fault.stepId === node.path)
    node.inner.pastRounds = node.inner.places.length;
  node.status = "pending";
  node.admitted = false;
  node.skipReason = node.endedAt = node.deadEdges = undefined;
  if (node.trouble) Object.assign(node.trouble, { failures: 0, crashes: 0, round: 0, cutOff: false });
  visit(run, node);
}

/** A node to take over another's place. It changes nothing until it is put there. */
export function successorOf(old: Node, key: string, step: Step): Node {
  const node = new Node(old.scope, old.role, key, step, old.place);
  node.generation = key === old.key ? old.generation + 1 : 1;
  node.replaces = old;
  node.sponsor = old.sponsor;
  node.item = old.item;
  node.call = old.call;
  node.account = old.account;
  node.aides = old.aides;
  if (old.role === "notice") node.interrupt = old.interrupt;
  if (old.trouble) troubleOf(node).lessons = old.trouble.lessons;
  return node;
}

/** Counts a node that has been put in another's place. If the old one had not ended, an event that ends it follows. */
export function succeed(run: Run, old: Node, node: Node): void {
  enrol(run, node);
  node.unmet = old.unmet;
  if (hasEnded(old.status)) unend(old);
  else node.scope.open--;
  old.replacedBy = node;
  visit(run, node);
}

import type { Node } from "./node.ts";
import type { Run } from "./run.ts";
import type { Scope } from "./scope.ts";
import { arm, updateWorkClock } from "./timers.ts";

/** Puts a leaf among those that wait for a slot. */
export function markReady(run: Run, node: Node): void {
  if (node.ready) return;
  node.ready = { node, inner: undefined, tick: run.ticks };
  node.scope.ready.push(node.ready);
  offerUpwards(run, node.scope);
}

/** A scope with ready leaves stands in the queue of the scope around it, and so on up. */
export function offerUpwards(run: Run, from: Scope): void {
  for (let scope = from; scope.owner; scope = scope.owner.scope) {
    if (scope.entry || scope.ready.length === 0) continue;
    scope.entry = { node: scope.owner, inner: scope, tick: run.ticks };
    scope.owner.scope.ready.push(scope.entry);
  }
}

/** Stops or restarts the timeout of a leaf, and with it the clocks of the containers around it. */
export function setQueued(run: Run, node: Node, queued: boolean, at: number): void {
  const since = node.queuedSince;
  if (queued === (since !== undefined)) return;
  node.queuedSince = queued ? at : undefined;
  if (since !== undefined && node.deadline !== 0) node.deadline += at - since;
  arm(run, node);
  for (let scope: Scope | undefined = node.scope; scope; scope = scope.owner?.scope) {
    scope.queued += queued ? 1 : -1;
    updateWorkClock(run, scope, at);
  }
}

/** Takes or gives back a leaf's slot in every scope around it. */
export function holdSlot(run: Run, node: Node, held: boolean, at: number): void {
  if (node.holdsSlot === held) return;
  setQueued(run, node, false, at);
  node.holdsSlot = held;
  for (let scope: Scope | undefined = node.scope; scope; scope = scope.owner?.scope) {
    scope.executing += held ? 1 : -1;
    updateWorkClock(run, scope, at);
  }
  if (!held) offerUpwards(run, node.scope);
}

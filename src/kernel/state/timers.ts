import { hasEnded } from "../../model/views.ts";
import type { Node } from "./node.ts";
import type { Run, Timer } from "./run.ts";
import type { Scope } from "./scope.ts";

const earlier = (a: number, b: number): number => (a === 0 || (b !== 0 && b < a) ? b : a);

/** When a scope's workflow times out. A pause suspends that. */
export function workflowDeadline(run: Run, scope: Scope): number {
  return run.paused || scope.closing ? 0 : scope.deadline;
}

/** When a container's attempt times out, if it goes on working as it is now. */
export function workDeadline(scope: Scope): number {
  const timeout = scope.owner?.step.timeout;
  if (timeout === undefined || scope.workingSince === 0 || scope.closing) return 0;
  return scope.workingSince + timeout - scope.workedFor;
}

/** The next time at which something happens to a node, or to the run itself, unprompted. 0 if never. */
function dueAt(run: Run, node: Node | undefined): number {
  if (!node) return workflowDeadline(run, run.root);
  if (hasEnded(node.status)) return 0;
  const own = earlier(node.queuedSince === undefined ? node.deadline : 0, node.wait?.until ?? 0);
  return node.inner ? earlier(own, earlier(workflowDeadline(run, node.inner), workDeadline(node.inner))) : own;
}

/** Call it after any change to what `dueAt` reads. */
export function arm(run: Run, node: Node | undefined): void {
  const at = dueAt(run, node);
  if (at !== 0) run.timers.push({ at, node });
}

/** The run's next timer. Entries that no longer count are dropped on the way. */
export function nextTimer(run: Run): Timer | undefined {
  if (run.ended) return undefined;
  for (let top = run.timers.peek(); top; top = run.timers.peek()) {
    const at = dueAt(run, top.node);
    if (at === top.at) return top;
    run.timers.pop();
    // A nearer deadline that has gone may have hidden a container's later one.
    if (at !== 0 && top.node?.inner) run.timers.push({ at, node: top.node });
  }
  return undefined;
}

/** A container's timeout runs only while a leaf executes beneath it, or while its function has no call to wait for. */
export function updateWorkClock(run: Run, scope: Scope, at: number): void {
  const { owner } = scope;
  if (owner?.step.timeout === undefined || owner.step.timeout === Infinity || owner.layer !== "work") return;
  const working =
    scope.executing > scope.queued || (scope.kind === "calls" && scope.open === 0 && run.dispatched.has(owner));
  if (working === (scope.workingSince !== 0)) return;
  if (!working) scope.workedFor += at - scope.workingSince;
  scope.workingSince = working ? at : 0;
  arm(run, owner);
}

export function restartTimeout(run: Run, scope: Scope, at: number): void {
  const timeout = scope.kind === "workflow" ? scope.workflow.timeout : undefined;
  scope.deadline = timeout === undefined || timeout === Infinity ? 0 : at + timeout;
  arm(run, scope.owner);
}

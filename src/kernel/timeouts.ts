import type { Fault } from "../model/calls.ts";
import { formatDuration } from "../model/duration.ts";
import { abort, onStartTimeout } from "./attempts.ts";
import { failAttempt } from "./failure.ts";
import { defaultTimeout } from "./fold/steps.ts";
import { onInterruptTimeout } from "./interrupts.ts";
import { completeWork } from "./results.ts";
import type { Node } from "./state/node.ts";
import type { Scope } from "./state/scope.ts";
import { workDeadline, workflowDeadline } from "./state/timers.ts";
import { closeScope } from "./stopping.ts";
import { emit, type Turn, wake } from "./turn.ts";

const timeoutFault = (what: string, timeout: number | undefined): Fault => {
  const advice = timeout === undefined ? ", the default; give the step a longer timeout, or timeout: none" : "";
  return { code: "timeout", message: `${what} timed out after ${formatDuration(timeout ?? defaultTimeout)}${advice}` };
};

function timeOut(turn: Turn, scope: Scope, fault: Fault): void {
  closeScope(turn, scope, fault.message, fault);
}

const workflowTimeout = ({ workflow }: Scope): Fault => timeoutFault(`workflow "${workflow.id}"`, workflow.timeout);

/** A leaf waits its turn for `what`, or no longer does. Meanwhile it keeps its slot, and its time does not run. */
export function onQueue(turn: Turn, node: Node, what: string | undefined): void {
  if (!node.holdsSlot || (what === undefined) === (node.queuedSince === undefined)) return;
  emit(turn, node, { case: what === undefined ? "stepDequeued" : "stepQueued", value: { message: what ?? "" } });
}

/** Does what has come due for a node, or for the run itself. */
export function onTimer(turn: Turn, node: Node | undefined): void {
  const { run, at } = turn;
  if (!node) return timeOut(turn, run.root, workflowTimeout(run.root));
  const isDue = (time: number): boolean => time !== 0 && time <= at;
  const { inner, wait, step } = node;
  if (inner && isDue(workflowDeadline(run, inner))) return timeOut(turn, inner, workflowTimeout(inner));
  if (inner && isDue(workDeadline(inner))) return timeOut(turn, inner, timeoutFault("the attempt", step.timeout));
  if (!wait) {
    const fault = timeoutFault("the attempt", step.timeout);
    abort(turn, node, fault.message);
    return failAttempt(turn, node, fault);
  }
  if (wait.reason === "interrupt" && node.interrupt) return onInterruptTimeout(turn, node.interrupt);
  if (wait.reason === "plugin") return onStartTimeout(turn, node);
  return wait.reason === "sleep" ? completeWork(turn, node, "null") : wake(turn, node);
}

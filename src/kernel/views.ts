import type { GraphNodeView, GraphSnapshot } from "../model/calls.ts";
import type { InterruptView, RunStanding, RunStatus, RunView, StepView } from "../model/views.ts";
import type { Dependency, Step } from "../model/workflow.ts";
import { approversOf, questionOf } from "./interrupts.ts";
import type { Node } from "./state/node.ts";
import { type Interrupt, isQueued, type Run } from "./state/run.ts";
import type { Scope } from "./state/scope.ts";
import { nextTimer } from "./state/timers.ts";

/** Whether a run has work in hand, which a restart must take up at once. */
function isBusy(run: Run): boolean {
  if (run.ended) return false;
  if (run.dispatched.size > 0 || run.unfinished || (run.extras?.consults.size ?? 0) > 0) return true;
  return !run.paused && !isQueued(run) && (run.root.ready.length > 0 || run.heldBack);
}

export function statusOf(run: Run): RunStatus {
  if (run.ended) return run.ended;
  if (run.paused) return "paused";
  if (isQueued(run)) return "queued";
  return isBusy(run) ? "running" : "waiting";
}

export function standingOf(run: Run): RunStanding {
  const status = statusOf(run);
  const needsAttention = status === "paused" ? run.dispatched.size === 0 : status === "waiting" && run.selfWaking === 0;
  return {
    status,
    needsAttention,
    updatedAt: run.at,
    graphVersion: run.graphVersion,
    usage: run.account.spent,
    error: run.fault,
  };
}

/** When a run next needs its daemon: 0 for at once, and null for not until it is told something. */
export function wakeTimeOf(run: Run): number | null {
  return isBusy(run) || (run.stranded > 0 && !run.ended) ? 0 : (nextTimer(run)?.at ?? null);
}

export function stepView(run: Run, node: Node): StepView {
  const { key, path, skipReason, output, attempts, startedAt, endedAt, inner } = node;
  const stalled = node.status === "running" && inner?.executing === 0 && !isBusy(run);
  return {
    id: key,
    path,
    status: stalled ? "waiting" : node.status,
    skipReason,
    waitReason: node.wait?.reason,
    output,
    error: node.trouble?.fault,
    attempts,
    replacedBy: node.replacedBy?.path,
    startedAt,
    endedAt,
    target: node.step.target.name,
    children: inner ? inner.nodes.length - inner.removals : 0,
    usage: node.account?.spent,
  };
}

const stepsInRunView = 1000;

export function runView(run: Run): RunView {
  const nodes = run.root.listed();
  const { workflow, createdAt, labels, startedBy, forkedFrom } = run.origin;
  const { status, needsAttention, updatedAt, graphVersion, usage, error } = standingOf(run);
  return {
    id: run.id,
    workflow,
    definition: run.root.workflow.hash,
    createdAt,
    labels,
    startedBy,
    forkedFrom,
    status,
    needsAttention,
    updatedAt,
    graphVersion,
    usage,
    error,
    output: run.output,
    budget: run.budget,
    steps: nodes.slice(0, stepsInRunView).map((node) => stepView(run, node)),
    stepCount: nodes.length,
  };
}

export function graphNodeOfStep(step: Step, edges: readonly Dependency[] = step.dependsOn): GraphNodeView {
  const { id, name, target, gates, when } = step;
  const dependsOn = edges.map((edge) => ({
    step: edge.step,
    when: edge.when?.source ?? String(edge.branch ?? (edge.predicate ? "(code)" : "")),
  }));
  return {
    id,
    name,
    kind: target.kind,
    target: target.name,
    status: "",
    skipReason: "",
    dependsOn,
    gated: gates.length > 0,
    when: when?.source ?? "",
  };
}

export function graphNodeOf({ step, key, place, status, skipReason }: Node): GraphNodeView {
  const edges = place.incoming.map(({ from, data }) => ({ ...data, step: from.value.key }));
  return { ...graphNodeOfStep(step, edges), id: key, status, skipReason: skipReason ?? "" };
}

export function snapshotOf(run: Run, scope: Scope): GraphSnapshot {
  return { version: run.graphVersion, nodes: scope.members().map(graphNodeOf) };
}

export function interruptView(run: Run, interrupt: Interrupt): InterruptView {
  const { id, node, gate, status, message, payload, input, createdAt, escalated, timedOut } = interrupt;
  return {
    id,
    runId: run.id,
    stepId: node.path,
    workflow: run.origin.workflow,
    target: node.step.target.name,
    status,
    message,
    payload,
    input,
    config: interrupt.config,
    schema: gate.schema?.source,
    question: gate.choices !== undefined,
    choices: gate.choices ? questionOf(input).choices : [],
    approvers: approversOf(interrupt),
    quorum: gate.quorum,
    rejectQuorum: gate.rejectQuorum,
    votes: interrupt.votes.slice(),
    createdAt,
    deadline: interrupt.deadline || undefined,
    escalated,
    timedOut,
    stage: interrupt.stage + 1,
    stages: interrupt.stages,
  };
}

import { Heap } from "heap-js";
import type { BudgetChanged, Event, WorkflowStarted } from "../../gen/regraft/v1/event_pb.ts";
import type { RunOrigin } from "../../model/views.ts";
import { fromText } from "../../model/json.ts";
import { accountsOf, addUsage, createAccount } from "../state/accounts.ts";
import type { Node } from "../state/node.ts";
import { extrasOf, type Library, nodeAt, noUsage, type Run, scopeAt, type Timer, visit } from "../state/run.ts";
import { Scope } from "../state/scope.ts";
import { setQueued } from "../state/slots.ts";
import { restartTimeout } from "../state/timers.ts";
import { read, readObject, skipReasons, toBudget, toFault } from "../wire.ts";
import * as graph from "./graph.ts";
import * as interrupts from "./interrupts.ts";
import { dropPermits, end, visitOpen } from "./membership.ts";
import { forked, resumed, upgraded } from "./resume.ts";
import * as scopes from "./scopes.ts";
import * as steps from "./steps.ts";

const byTime = (a: Timer, b: Timer): number => a.at - b.at;

function originOf({ workflow, definition, labels, startedBy, forkedFrom }: WorkflowStarted, at: number): RunOrigin {
  return { workflow, definition, labels, startedBy, forkedFrom, createdAt: at };
}

/** A run that is ready to fold its first event, which is given here. */
export function createRun(id: string, first: WorkflowStarted, at: number, library: Library): Run {
  return {
    id,
    library,
    origin: originOf(first, at),
    starters: [],
    trigger: first.trigger ? fromText(first.trigger.json) : null,
    root: new Scope("workflow", undefined, library.workflow(first.definition)),
    nodes: [],
    seq: 0,
    ticks: 0,
    at,
    graphVersion: 1,
    ended: undefined,
    paused: false,
    output: null,
    fault: undefined,
    budget: undefined,
    account: createAccount(),
    agenda: [],
    agendaAt: 0,
    unfinished: false,
    heldBack: false,
    timers: new Heap<Timer>(byTime),
    dispatched: new Set(),
    idle: new Set(),
    waiting: new Set(),
    selfWaking: 0,
    stranded: 0,
    extras: undefined,
  };
}

/** Applies one event. It evaluates no expression and runs no user code, and it is the only way that a run changes. */
export function fold(run: Run, event: Event, at: number): void {
  run.ticks++;
  const { payload } = event;
  if (payload.case === "stepAdded") scopes.added(run, payload.value, at);
  else if (!foldForScope(run, event, at)) {
    if (event.node === 0) foldForRun(run, event, at);
    else foldForNode(run, nodeAt(run, event.node), event, at);
  }
  run.seq++;
  run.at = at;
}

/** The events that are the same for the root scope and for a container's. False for any other. */
function foldForScope(run: Run, { payload, node }: Event, at: number): boolean {
  if (payload.case === "scopeClosing") scopes.closing(run, scopeAt(run, node), payload.value, at);
  else if (payload.case === "graphMutated") graph.mutated(run, scopeAt(run, node), payload.value, at);
  else if (payload.case === "graphQueued") graph.queued(run, scopeAt(run, node), payload.value);
  else if (payload.case === "graphRefused") graph.dequeue(run);
  else if (payload.case === "graphUpgraded")
    upgraded(run, scopeAt(run, node), run.library.workflow(payload.value.definition));
  else return false;
  return true;
}

function begin(run: Run, event: WorkflowStarted, at: number): void {
  run.starters.push(event.startedBy);
  run.budget = toBudget(event.budget);
  if (event.forkedFrom) {
    run.origin = originOf(event, at);
    run.seq = 0;
    return forked(run, event);
  }
  run.root.input = read(run, event.input);
  if (event.variables) run.root.overrides = readObject(run, event.variables);
  scopes.beginWorkflow(run, run.root, at);
}

function finish(run: Run, status: Run["ended"]): void {
  run.ended = status;
  run.paused = false;
  dropPermits(run, 0);
}

function foldForRun(run: Run, { payload }: Event, at: number): void {
  switch (payload.case) {
    case "workflowStarted":
      return begin(run, payload.value, at);
    case "workflowCompleted":
      run.output = read(run, payload.value.output);
      return finish(run, "completed");
    case "workflowFailed":
      run.fault = toFault(payload.value.error);
      return finish(run, "failed");
    case "workflowCancelled":
      run.fault = { code: "cancelled", message: payload.value.message };
      return finish(run, "cancelled");
    case "workflowPaused":
      run.fault = toFault(payload.value.error);
      run.paused = true;
      return;
    case "workflowResumed":
      return resumed(run, payload.value, at);
    case "stepWaiting":
      run.root.deadline = 0;
      return steps.waiting(run, undefined, payload.value, at);
    case "stepWoken":
      steps.grantPermits(run, 0);
      restartTimeout(run, run.root, at);
      return visitOpen(run, run.root);
    case "signalReceived": {
      const { name, data } = payload.value;
      const { signals } = extrasOf(run);
      if (!signals.has(name)) signals.set(name, []);
      signals.get(name)?.push(read(run, data));
      for (const node of run.waiting) if (node.wait?.reason === "signal" && node.wait.name === name) visit(run, node);
      return;
    }
    default:
  }
}

function foldForNode(run: Run, node: Node, { payload }: Event, at: number): void {
  switch (payload.case) {
    case "stepStarted":
      return steps.started(run, node, payload.value, at);
    case "stepCompleted":
      return steps.completed(run, node, payload.value, at);
    case "stepFailed":
      return steps.failed(run, node, payload.value.error, at);
    case "stepSkipped":
      node.skipReason = skipReasons.word(payload.value.reason);
      return end(run, node, "skipped", at);
    case "stepCancelled":
      return end(run, node, "cancelled", at);
    case "stepRetrying":
      return steps.retrying(run, node, payload.value, at);
    case "stepLost":
      return steps.lost(run, node, payload.value);
    case "stepWaiting":
      return steps.waiting(run, node, payload.value, at);
    case "stepWoken":
      return steps.woken(run, node);
    case "stepQueued":
    case "stepDequeued":
      return setQueued(run, node, payload.case === "stepQueued", at);
    case "stepRecoveryStarted":
      return steps.recoveryStarted(run, node, payload.value, at);
    case "stepRecoveryDecided":
      return steps.recoveryDecided(run, node, payload.value);
    case "scopeOpened":
      return scopes.opened(run, node, payload.value, at);
    case "interruptRequested":
      return interrupts.requested(run, node, payload.value, at);
    case "interruptAnswered":
      return interrupts.answered(run, payload.value, at);
    case "interruptEscalated":
      return interrupts.escalated(run, payload.value);
    case "interruptResolved":
      return interrupts.resolved(run, payload.value);
    case "graphEdgesDecided":
      node.deadEdges = payload.value.dead;
      return visit(run, node);
    case "budgetReserved":
      return reserved(run, node, payload.value);
    case "budgetCharged":
      return charged(run, node, payload.value);
    default:
      if (payload.value && "key" in payload.value && payload.value.key) node.inner?.calls?.said.add(payload.value.key);
  }
}

function reserved(run: Run, node: Node, { amount }: BudgetChanged): void {
  for (const account of accountsOf(run, node)) account.reserved = addUsage(account.reserved, amount ?? noUsage);
  node.reservation = addUsage(node.reservation ?? noUsage, amount ?? noUsage);
}

function charged(run: Run, node: Node, { amount, key }: BudgetChanged): void {
  if (key) node.inner?.calls?.said.add(key);
  const released = key ? undefined : node.reservation;
  for (const account of accountsOf(run, node)) {
    account.spent = addUsage(account.spent, amount ?? noUsage);
    if (released) account.reserved = addUsage(account.reserved, released, -1);
  }
  if (released) node.reservation = undefined;
}

import type { Fault, FunctionMessage, History, Offer, RemarkType } from "../model/calls.ts";
import { RegraftError } from "../model/errors.ts";
import { abort, dispatch, loseInlineSteps } from "./attempts.ts";
import { reassess } from "./budget.ts";
import { additionsTo } from "./call-inputs.ts";
import { refuseIfFull } from "./containers.ts";
import { failAttempt, failNode, isWindingDown, pauseOver } from "./failure.ts";
import { checkStep } from "./requirements.ts";
import type { Node } from "./state/node.ts";
import type { Calls } from "./state/scope.ts";
import { closeScope } from "./stopping.ts";
import { emit, emitAdded, faultOf, type Turn, wait, wake } from "./turn.ts";
import { payload, scopeKinds } from "./wire.ts";

// Durable functions: scripts, agents and tools with `durable: true`.

export function isFunction(node: Node, offer: Offer | undefined): boolean {
  return node.inner !== undefined || node.step.target.kind === "script" || offer?.durable === true;
}

/** What a function is started with. From here on, its dispatch has been given every delivery so far. */
export function historyOf({ pin, inner }: Node): History | undefined {
  if (!pin) return undefined;
  const calls = [];
  const optional = [];
  for (const { value: node } of inner?.calls?.byKey.values() ?? []) {
    const { call } = node;
    if (!call || call.shelved) continue;
    calls.push({ key: call.key, label: `${call.spec.kind} "${node.key}"` });
    if (call.optional) optional.push(call.key);
  }
  if (inner?.calls) inner.calls.sent = inner.calls.deliveries.length;
  return {
    seed: pin.seed,
    startedAt: pin.startedAt,
    budget: pin.budget,
    calls,
    deliveries: inner?.calls?.deliveries.slice() ?? [],
    optional,
  };
}

/** Makes sure that a function is executing, by replay if need be. False if it cannot be now. */
export function wakeFunction(turn: Turn, node: Node): boolean {
  if (node.live && node.wait) wake(turn, node);
  else if (!node.live && !turn.around.mayStart) turn.run.heldBack = true;
  else if (!node.live && node.wait?.reason !== "plugin") dispatch(turn, node);
  return node.live;
}

/** Gives a function the results that it has not had. */
export function feedFunction(turn: Turn, node: Node, calls: Calls): void {
  const { run, around, effects } = turn;
  const had = node.live ? calls.sent : node.wait ? calls.seen : -1;
  if (had === calls.deliveries.length) return;
  if (
    around.alwaysReplay &&
    node.live &&
    !node.inner?.nodes.some((call) => call.live && call.step.target.kind === "step")
  ) {
    abort(turn, node, "it is to be replayed");
  }
  run.idle.delete(node);
  if (!wakeFunction(turn, node)) return;
  const early = node.step.target.kind === "script";
  for (const delivery of calls.deliveries.slice(calls.sent)) {
    effects.push({ type: "deliver", node: node.number, dispatch: node.dispatch, delivery, early });
  }
  calls.sent = calls.deliveries.length;
}

/** Once only idle functions are left, they count as waiting, and the run can leave memory. */
export function parkIdleFunctions(turn: Turn): void {
  const { idle, dispatched } = turn.run;
  if (idle.size > 0 && idle.size === dispatched.size) for (const node of idle) wait(turn, node, "calls", {});
}

/** Fails a function's attempt, once the calls that it leaves behind have been stopped. */
export function endFunction(turn: Turn, node: Node, fault: Fault): void {
  if (node.inner && node.inner.open > 0) return closeScope(turn, node.inner, `"${node.path}" failed`, fault);
  abort(turn, node, fault.message);
  failAttempt(turn, node, fault);
}

export function onDiverged(turn: Turn, node: Node, message: string): void {
  const fault = {
    code: "diverged",
    message: `"${node.path}" diverged: ${message}`,
    stepId: node.path,
    permanent: true,
  };
  if (isWindingDown(node.scope)) return endFunction(turn, node, fault);
  loseInlineSteps(turn, node, "its function diverged");
  emit(turn, node, { case: "stepLost", value: { message } });
  pauseOver(turn, fault);
}

const remarkEvents = {
  phase: "workflowPhaseStarted",
  log: "workflowLog",
  feedback: "workflowFeedback",
  finding: "workflowFinding",
  warning: "workflowWarning",
} as const satisfies Record<RemarkType, string>;

export function onSaid(turn: Turn, node: Node, messages: readonly FunctionMessage[]): void {
  if (!node.inner) {
    emit(turn, node, { case: "scopeOpened", value: { kind: scopeKinds.code.calls } });
    // It is no longer a leaf, so nobody may wait for what it holds.
    if (node.reservation) reassess(turn);
  }
  const calls = node.inner?.calls;
  if (!calls) return;
  for (const message of messages) {
    if (!node.live) return;
    if (message.type === "idle") {
      if (message.delivered === calls.sent && !node.wait) turn.run.idle.add(node);
      continue;
    }
    if (message.type === "call") {
      addCall(turn, node, calls, message);
    } else if (calls.said.has(message.key)) {
      continue;
    } else if (message.type === "spend") {
      emit(turn, node, { case: "budgetCharged", value: { amount: message.usage, key: message.key } });
    } else {
      const { type, data, ...note } = message;
      emit(turn, node, { case: remarkEvents[type], value: { ...note, data: payload(data) } });
    }
  }
}

function addCall(
  turn: Turn,
  owner: Node,
  calls: Calls,
  { key, call, input }: FunctionMessage & { type: "call" },
): void {
  const known = calls.byKey.get(key)?.value;
  if (known && !known.call?.shelved) return;
  try {
    refuseIfFull(turn, 1);
    turn.run.library.call(call);
  } catch (error) {
    return endFunction(turn, owner, faultOf(error));
  }
  const earlier = calls.latest.get(call.name);
  const additions = earlier && additionsTo(earlier, input);
  const value = {
    parent: owner.number,
    key,
    call: payload(call),
    input: payload(additions ?? input),
    extends: additions ? earlier.number : 0,
  };
  const node = emitAdded(turn, { case: "stepAdded", value }, known);
  if (!node) return;
  announceAgent(turn, node, "workflowAgentStarted");
  try {
    checkStep(turn.around, node.step, `"${owner.path}"`);
  } catch (error) {
    if (!(error instanceof RegraftError)) throw error;
    failNode(turn, node, faultOf(error));
  }
}

/** A function's calls of agents have events of their own, for those who follow a script's progress. */
export function announceAgent(
  turn: Turn,
  node: Node,
  type: "workflowAgentStarted" | "workflowAgentCompleted" | "workflowAgentFailed",
  fault?: Fault,
): void {
  if (node.call?.spec.kind !== "agent") return;
  const { label, name, phase = "" } = node.call.spec;
  emit(turn, node, {
    case: type,
    value: { message: label ?? name, phase, data: payload(fault && { error: fault.message }) },
  });
}

import type { Payload } from "../gen/regraft/v1/common_pb.ts";
import type { Lesson, Offer, Outcome } from "../model/calls.ts";
import { formatDuration } from "../model/duration.ts";
import { namesFor } from "./bindings.ts";
import { refuseIfSpent, settleReservation } from "./budget.ts";
import { failAttempt, failNode, isWindingDown, unknownOutcome } from "./failure.ts";
import { endFunction, historyOf, isFunction, onDiverged, wakeFunction } from "./functions.ts";
import { render, type Rendered, reveal, sharedState, usesSecrets } from "./inputs.ts";
import { passesGates } from "./interrupts.ts";
import { hasWorktree } from "./isolation.ts";
import { lessonsFor } from "./lessons.ts";
import { holdsPermit, limitOwnerOf } from "./permits.ts";
import type { Dispatch, DispatchId } from "./protocol.ts";
import { isAvailable, needsOffer, offerFor } from "./requirements.ts";
import { completeWork } from "./results.ts";
import { callInputOf, type Node } from "./state/node.ts";
import type { Run } from "./state/run.ts";
import { agentFolderOf, type RecordedTerms } from "./state/terms.ts";
import { configOf, settleTerms } from "./terms.ts";
import { refuseUnlisted } from "./tool-lists.ts";
import { emit, faultOf, type Turn, wait, wake } from "./turn.ts";
import { payload, textPayload } from "./wire.ts";

/** After this many crashes of a shared process, a suspect runs in one of its own. */
const crashesBeforeIsolation = 2;

/**
 * Whether an attempt may start: its plugin is there, its gates are passed, it has any worktree that it needs and
 * it is within its limit. If not, it now waits. Throws if an agent around it may not call it.
 */
export function isCleared(turn: Turn, node: Node, offer: Offer | undefined): boolean {
  const { target, startTimeout, limit } = node.step;
  if ((!offer || offer.away) && needsOffer(target) && !node.pin?.code) {
    wait(turn, node, "plugin", { name: target.name, until: startTimeout === Infinity ? 0 : turn.at + startTimeout });
    return false;
  }
  // An aide is the engine's own call, and none of an agent's.
  if (node.errand) return true;
  if (node.inner) return hasWorktree(turn, node, offer);
  if (offer) refuseUnlisted(node, offer);
  if (!passesGates(turn, node, offer) || !hasWorktree(turn, node, offer)) return false;
  return !limit || holdsPermit(turn, node, limitOwnerOf(node), limit, namesFor(turn, node));
}

export function onStartTimeout(turn: Turn, node: Node): void {
  const { target, startTimeout } = node.step;
  // A paused run does not notice that the plugin is back.
  if (isAvailable(turn.around, target)) return wake(turn, node);
  const message = `"${target.name}" was not available within ${formatDuration(startTimeout)} (start_timeout); see "regraft plugins"`;
  failAttempt(turn, node, { code: "start_timeout", message, permanent: true });
}

/** Records the start of an attempt, or of another dispatch of one that was cut off or is replayed. */
export function emitStarted(
  turn: Turn,
  node: Node,
  { input, source }: Partial<Rendered> = {},
  pin?: { code: string; seed: string; lessons: Lesson[]; terms: Payload | undefined },
): void {
  const attempt = node.trouble?.cutOff || node.inner ? node.attempts : node.attempts + 1;
  const isNews = input !== undefined && input !== node.input && input !== callInputOf(node);
  const inputFrom = (isNews && source?.number) || 0;
  const text = isNews && !inputFrom ? textPayload(input) : undefined;
  emit(turn, node, { case: "stepStarted", value: { attempt, input: text, inputFrom, ...pin } });
}

/** Hands a node to user code, if it is cleared. A leaf has been given a slot. */
export function dispatch(turn: Turn, node: Node): void {
  const offer = offerFor(turn.around, node.step.target);
  let recorded: Rendered;
  let real: Rendered & { readonly secrets?: string[] };
  let terms: RecordedTerms | undefined;
  const pinned = node.inner && node.pin?.code;
  try {
    if (!isCleared(turn, node, offer)) return;
    if (!node.inner) refuseIfSpent(turn.run, node, offer);
    recorded = render(turn, node, offer);
    if (offer?.kind === "agent" && !pinned) terms = settleTerms(turn, node, offer, recorded.config);
    // A replay gets the input that the function began with.
    if (node.inner && node.input !== undefined) recorded = { config: recorded.config, input: node.input };
    real = usesSecrets(node) ? reveal(turn, node, offer) : recorded;
  } catch (error) {
    return node.inner ? endFunction(turn, node, faultOf(error)) : failAttempt(turn, node, faultOf(error));
  }
  const { run } = turn;
  const { kind, name } = node.step.target;
  const within = kind === "step" ? node.scope.owner : undefined;
  if (within && !wakeFunction(turn, within)) return;

  const code = pinned || (offer?.code ?? node.scope.workflow.definition.code ?? node.pin?.code ?? "");
  const durable = isFunction(node, offer);
  const seed = node.inner || (node.pin && node.trouble?.cutOff) ? "" : `${run.id}:${node.number}:${run.seq}`;
  const lessons = lessonsFor(turn, node);
  const pin = durable ? { code, seed, lessons: seed ? [...(lessons ?? [])] : [], terms: payload(terms) } : undefined;
  emitStarted(turn, node, recorded, pin);
  node.live = true;
  turn.effects.push({
    type: "dispatch",
    node: node.number,
    dispatch: node.dispatch,
    code,
    kind: hostKind(node),
    name: within && node.call ? node.call.key : (node.terms?.function ?? name),
    stepId: node.path,
    attempt: node.attempts,
    input: real.input,
    config: configOf(node, real.config),
    agentFolder: agentFolderOf(node),
    secrets: real.secrets,
    lessons: durable ? node.pin?.lessons : lessons,
    alone: (node.trouble?.crashes ?? 0) >= crashesBeforeIsolation,
    cleansUp: node.step.runIf === "always" || isWindingDown(node.scope),
    history: durable ? historyOf(node) : undefined,
    state: kind === "func" ? sharedState(node) : undefined,
    within: within?.number,
  });
}

function hostKind({ step: { target }, terms }: Node): Dispatch["kind"] {
  const { kind } = target;
  if (kind === "script" || kind === "func" || kind === "step" || kind === "agent" || kind === "recovery") return kind;
  return terms ? "agent" : "tool";
}

/** The node that a report is about, unless a later dispatch, or its end, has superseded it. */
export function reporting(run: Run, id: DispatchId): Node | undefined {
  const node = run.nodes[id.node - 1];
  return node?.live && node.dispatch === id.dispatch ? node : undefined;
}

/** Tells the host to stop a node's dispatch, if it has one. What it had set aside counts as spent. */
export function abort(turn: Turn, node: Node, reason: string): void {
  if (node.live) turn.effects.push({ type: "abort", node: node.number, reason });
  node.live = false;
  settleReservation(turn, node);
}

export function onEnded(turn: Turn, node: Node, outcome: Outcome): void {
  node.live = false;
  settleReservation(turn, node);
  switch (outcome.kind) {
    case "completed":
      return completeWork(turn, node, outcome.output, outcome.writes);
    case "failed":
      return node.inner ? endFunction(turn, node, outcome.fault) : failAttempt(turn, node, outcome.fault);
    case "diverged":
      return onDiverged(turn, node, outcome.message);
    case "lost":
      if (outcome.unsent) return emit(turn, node, { case: "stepLost", value: { message: outcome.message } });
      // A function that is only waiting loses nothing with its process.
      return node.wait ? undefined : onLost(turn, node, outcome.crashed, outcome.message);
  }
}

/** An attempt whose outcome is unknown runs again and uses up no retry, unless that is forbidden or it is the culprit. */
export function onLost(turn: Turn, node: Node, crashed: boolean, message: string): void {
  abort(turn, node, message);
  if (node.inner) loseInlineSteps(turn, node, message);
  if (node.step.atMostOnce && !node.inner)
    return failNode(turn, node, unknownOutcome(`the attempt was cut off (${message})`));
  const blamed = crashed && !turn.run.idle.has(node);
  if (!blamed || (node.trouble?.crashes ?? 0) < crashesBeforeIsolation) {
    return emit(turn, node, { case: "stepLost", value: { crashed: blamed, message } });
  }
  const fault = { code: "crashed", message: `it crashed its process, also when it ran alone: ${message}` };
  return node.inner ? endFunction(turn, node, fault) : failAttempt(turn, node, fault);
}

/** Inline steps execute inside their function, and go with it. */
export function loseInlineSteps(turn: Turn, owner: Node, message: string): void {
  const inline = [...turn.run.dispatched].filter(
    (node) => node.scope.owner === owner && node.step.target.kind === "step",
  );
  for (const node of inline) onLost(turn, node, false, message);
}

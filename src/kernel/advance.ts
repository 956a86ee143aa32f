import { toText } from "../model/json.ts";
import { hasEnded } from "../model/views.ts";
import { dispatch, isCleared } from "./attempts.ts";
import { lookInside, openItems, openRounds, openWorkflow, outputOf } from "./containers.ts";
import { failAttempt, failNode, faultOfScope } from "./failure.ts";
import { feedFunction, parkIdleFunctions } from "./functions.ts";
import { perform, takeSignal } from "./intrinsics.ts";
import { withholdsCleanup } from "./isolation.ts";
import { checkpoint } from "./mutation.ts";
import { moveUp } from "./permits.ts";
import { admit } from "./readiness.ts";
import { askHandler } from "./recovery.ts";
import { isAvailable, offerFor } from "./requirements.ts";
import { takeNext } from "./scheduling.ts";
import type { Node } from "./state/node.ts";
import { isHeld, type Run } from "./state/run.ts";
import { markReady } from "./state/slots.ts";
import { nextTimer } from "./state/timers.ts";
import { mustStop, stop } from "./stopping.ts";
import { openSubgraph } from "./subgraph.ts";
import { onTimer } from "./timeouts.ts";
import { emit, faultOf, type Turn, wake } from "./turn.ts";
import { textPayload, toFailure } from "./wire.ts";

/**
 * What one decision may do before other runs get their turn. An event costs far more than a look at a node, since it is
 * encoded and its call is sent and answered. A run of three steps needs about ten turns, so each must be a few milliseconds.
 */
const quota = { looks: 1000, events: 64 };

/**
 * Does all that the run's state calls for. Leaves start only once the agenda is empty, so that a scheduler has every
 * ready step to choose from, and nothing starts in a scope that is about to close.
 */
export function advance(turn: Turn): void {
  const { run } = turn;
  const mostEvents = turn.events.length + quota.events;
  let more = true;
  for (let looks = 0; more && looks < quota.looks && turn.events.length < mostEvents; looks++)
    more = !run.ended && (takeOneStep(turn) || finishRun(turn));
  run.unfinished = more && !run.ended;
  if (!run.unfinished && !run.ended) parkIdleFunctions(turn);
}

function takeOneStep(turn: Turn): boolean {
  const { run } = turn;
  checkpoint(turn);
  const node = nextOnAgenda(run);
  if (node) {
    look(turn, node);
    return true;
  }
  if (run.extras && moveUp(run)) return true;
  const timer = nextTimer(run);
  if (timer && timer.at <= turn.at) {
    onTimer(turn, timer.node);
    return true;
  }
  const leaf = turn.around.mayStart && !isHeld(run) ? takeNext(turn, run.root) : undefined;
  if (leaf) dispatch(turn, leaf);
  return leaf !== undefined || run.agendaAt < run.agenda.length;
}

function nextOnAgenda(run: Run): Node | undefined {
  const node = run.agenda[run.agendaAt++];
  if (node) node.onAgenda = false;
  else run.agenda.length = run.agendaAt = 0;
  return node;
}

/** Takes a node one step further, if it can go any. */
function look(turn: Turn, node: Node): void {
  if (hasEnded(node.status)) return;
  if (mustStop(node)) return stop(turn, node);
  if (isHeld(turn.run) || node.consulting) return;
  const { wait, inner } = node;
  if (wait && wait.reason !== "calls") return lookAtWait(turn, node);
  if (inner?.calls && !inner.closing) return feedFunction(turn, node, inner.calls);
  if (inner) return lookInside(turn, node, inner);
  if (node.status !== "pending") return;
  if (node.admitted || (node.unmet === 0 && !withholdsCleanup(turn, node) && admit(turn, node))) begin(turn, node);
}

function lookAtWait(turn: Turn, node: Node): void {
  const reason = node.wait?.reason;
  if (reason === "signal") takeSignal(turn, node);
  else if (reason === "recovery") askHandler(turn, node);
  else if (reason === "plugin" && isAvailable(turn.around, node.step.target)) wake(turn, node);
}

function begin(turn: Turn, node: Node): void {
  const { layer, step } = node;
  try {
    if (layer === "items") return openItems(turn, node);
    if (layer === "rounds") return openRounds(turn, node);
    // Whatever it has to wait for, it waits for without a slot.
    if (!isCleared(turn, node, offerFor(turn.around, step.target))) return;
    if (node.hosted) return markReady(turn.run, node);
    if (step.target.kind === "graph") return openSubgraph(turn, node);
    return step.target.kind === "workflow" ? openWorkflow(turn, node) : perform(turn, node);
  } catch (error) {
    return layer === "work" ? failAttempt(turn, node, faultOf(error)) : failNode(turn, node, faultOf(error));
  }
}

/** Ends the run if its root scope has nothing left to do. */
function finishRun(turn: Turn): boolean {
  const { run, around } = turn;
  const { root } = run;
  if (root.open > 0 || isHeld(run)) return false;
  let fault = faultOfScope(root);
  if (!fault && root.closing) {
    emit(turn, undefined, { case: "workflowCancelled", value: { message: root.closing.reason } });
    return true;
  }
  try {
    const output = fault ? undefined : textPayload(toText(outputOf(turn, root), "the run's output", around.limits));
    if (output) emit(turn, undefined, { case: "workflowCompleted", value: { output } });
  } catch (error) {
    fault = faultOf(error);
  }
  if (fault) emit(turn, undefined, { case: "workflowFailed", value: { error: toFailure(fault) } });
  return true;
}

import { RegraftError } from "../model/errors.ts";
import { asText, toText } from "../model/json.ts";
import { advance } from "./advance.ts";
import { onEnded, onLost, reporting } from "./attempts.ts";
import { charge, reserve } from "./budget.ts";
import { failNode } from "./failure.ts";
import { onSaid } from "./functions.ts";
import { onAnswer } from "./interrupts.ts";
import { onCancel, onPause, onResume } from "./lifecycle.ts";
import { mutate } from "./mutation.ts";
import { findScope } from "./paths.ts";
import { onPermit } from "./permits.ts";
import type { Command, Decision, DispatchId, Report, Surroundings } from "./protocol.ts";
import { onHandlerAnswer } from "./recovery.ts";
import { onSchedulerAnswer } from "./scheduling.ts";
import { type Run, visit } from "./state/run.ts";
import { onQueue } from "./timeouts.ts";
import { emit, type Turn } from "./turn.ts";
import { textPayload, toFailure } from "./wire.ts";

/**
 * Applies a command to a run, and then whatever follows from it. A refusal is a `RegraftError`, thrown before anything
 * has changed. The run is ahead of its journal until the decision's events are committed.
 */
export function decide(run: Run, command: Command, at: number, around: Surroundings): Decision {
  const turn: Turn = { run, around, at, events: [], effects: [] };
  try {
    if ("dispatch" in command) onReport(turn, command);
    else onCommand(turn, command);
    // Work that was put off goes on only when the engine says so, or a burst of commands would do it all at once.
    if (run.unfinished ? command.type === "advance" : command.type !== "halt") advance(turn);
  } catch (error) {
    if (turn.events.length === 0) throw error;
    throw new Error(`run ${run.id} failed in the middle of a decision`, { cause: error });
  }
  return turn;
}

function onReport(turn: Turn, report: Report): void {
  const node = reporting(turn.run, report);
  if (!node) return;
  switch (report.type) {
    case "ended":
      return onEnded(turn, node, report.outcome);
    case "logged":
      return emit(turn, node, { case: "stepLog", value: { kind: report.level, message: report.message } });
    case "queue":
      return onQueue(turn, node, report.what);
    case "said":
      return onSaid(turn, node, report.messages);
    case "reserve":
      return reserve(turn, { ...report, node });
    case "charge":
      return charge(turn, node, report.usage);
  }
}

function onCommand(turn: Turn, command: Exclude<Command, DispatchId>): void {
  const { run } = turn;
  switch (command.type) {
    case "advance":
      return;
    case "recover":
      return onRecover(turn, command.alive, command.reports);
    case "halt":
      return onHalt(turn, command.message);
    case "catalogChanged":
      for (const node of run.waiting) if (node.wait?.reason === "plugin") visit(run, node);
      return;
    case "consulted":
      return onConsulted(turn, command);
    case "permit":
      return onPermit(turn, command.node, command.key);
    case "cancel":
      return onCancel(turn, command);
    case "pause":
      return onPause(turn, command.by);
    case "resume":
      return onResume(turn, command);
    case "answer":
      return onAnswer(turn, command.id, command.actor, command);
    case "signal": {
      if (run.ended === "completed")
        throw new RegraftError("run_completed", "the run has completed, so nothing can take the signal");
      const data = textPayload(toText(command.data, "the signal's data", turn.around.limits));
      return emit(turn, undefined, { case: "signalReceived", value: { name: command.name, data } });
    }
    case "mutate":
      if (command.expectedVersion !== undefined && command.expectedVersion !== run.graphVersion) {
        throw new RegraftError(
          "version_conflict",
          `the graph is at version ${run.graphVersion}, not ${command.expectedVersion}; read it again`,
        );
      }
      mutate(turn, findScope(run, command.scope), command);
  }
}

/** The reports come before anything else is decided, so that an attempt which ended in time does not time out. */
function onRecover(turn: Turn, alive: readonly DispatchId[], reports: readonly Report[]): void {
  const { run } = turn;
  for (const id of [...alive, ...reports.filter(({ type }) => type === "ended")]) {
    const node = run.nodes[id.node - 1];
    if (node?.dispatch === id.dispatch && run.dispatched.has(node)) node.live = true;
  }
  for (const report of reports) onReport(turn, report);
  for (const node of run.dispatched) if (!node.live) onLost(turn, node, false, "the daemon stopped");
}

function onHalt(turn: Turn, cause: string): void {
  const { run } = turn;
  if (run.ended) return;
  for (const node of run.dispatched) onLost(turn, node, false, "the run met an internal error");
  const message = `an internal error paused the run (${cause}); the daemon's log has the details. Resume it to try again, or cancel it`;
  if (!run.paused)
    emit(turn, undefined, { case: "workflowPaused", value: { error: toFailure({ code: "internal", message }) } });
}

function onConsulted(turn: Turn, { ticket, answer, error }: Command & { type: "consulted" }): void {
  const consults = turn.run.extras?.consults;
  const about = consults?.get(ticket);
  consults?.delete(ticket);
  if (about?.kind === "scheduler") return onSchedulerAnswer(turn, about.scope, answer, error);
  if (!about?.node.consulting) return;
  const { node } = about;
  node.consulting = false;
  if (about.kind === "recovery") return onHandlerAnswer(turn, node, answer, error);
  if (error !== undefined)
    return failNode(turn, node, { code: "tool_failed", message: `the condition of an edge into it failed: ${error}` });
  emit(turn, node, { case: "graphEdgesDecided", value: { dead: Array.isArray(answer) ? answer.map(asText) : [] } });
}

import type { Actor } from "../model/actor.ts";
import type { Offer } from "../model/calls.ts";
import { formatDuration } from "../model/duration.ts";
import { RegraftError } from "../model/errors.ts";
import { hashOf } from "../model/hash.ts";
import { asText, fromText, isObject, type Json, toText } from "../model/json.ts";
import type { Template } from "../model/template.ts";
import type { InterruptStatus } from "../model/views.ts";
import { holding, rulesOver, showFor } from "./approve-rules.ts";
import { namesFor } from "./bindings.ts";
import { failNode } from "./failure.ts";
import { render } from "./inputs.ts";
import type { GivenAnswer } from "./protocol.ts";
import { skip } from "./readiness.ts";
import type { Node } from "./state/node.ts";
import type { Interrupt, Run } from "./state/run.ts";
import { emit, emitAdded, type Turn } from "./turn.ts";
import { payload, resolutions, textPayload } from "./wire.ts";

function interruptId(runId: string, seq: number): string {
  return `int_${runId.slice("wf_".length)}_${seq}`;
}

export function runOfInterrupt(id: string): string {
  return `wf_${id.slice("int_".length, id.lastIndexOf("_"))}`;
}

export function unknownInterrupt(id: string): RegraftError {
  return new RegraftError("unknown_interrupt", `there is no interrupt ${id}; see "regraft interrupts"`);
}

/**
 * The one check that every attempt of a gated node goes through, however it came about. True if each gate has approved
 * the step exactly as it would now run. Otherwise the next gate is asked, or the first again if the step has changed.
 * The step's own gates come first, and then the `approve` rules of the agents around it.
 */
export function passesGates(turn: Turn, node: Node, offer: Offer | undefined): boolean {
  const { gates, target, source } = node.step;
  const { approval } = node;
  const rules = rulesOver(turn, node, offer);
  const needsOwn = gates.length > 0 && !approval?.inherited;
  if (!needsOwn && rules.length === 0) return true;
  const names = namesFor(turn, node);
  names.unanswered = true;
  const { input, config } = render(turn, node, offer, names);
  const args = rules.length > 0 ? fromText(input) : null;
  const holds = holding(turn, node, rules, args);
  if (!needsOwn && holds.length === 0) return true;
  const secrets = [node.step.input?.references.secrets, node.step.config?.references.secrets, node.call?.spec.secrets];
  const asked = holds.map(({ rule }) => rule.source);
  const covers = hashOf(JSON.stringify([target, config, source.interrupt, secrets, ...asked]) + input);
  const stage = approval?.last.covers === covers ? approval.passed : 0;
  const hold = holds[stage - gates.length];
  const gate = gates[stage] ?? hold?.rule.gate;
  if (!gate) return true;

  const id = interruptId(turn.run.id, turn.run.seq + 1);
  const show = hold ? showFor(turn, hold, args) : (template: Template) => template.render(names);
  const written = gate.choices ? questionOf(fromText(input)).prompt : asText(show(gate.message));
  const message = written || (hold ? `Let "${hold.holder.path}" call "${target.name}"?` : "");
  const shown = gate.payload && textPayload(toText(show(gate.payload), "the payload", turn.around.limits));
  const deadline = gate.timeout === undefined || gate.timeout === Infinity ? 0 : turn.at + gate.timeout;
  const value = {
    id,
    message,
    payload: shown,
    input: textPayload(input),
    config: payload(config),
    stage,
    deadline,
    covers,
    stages: gates.length + holds.length,
    ...(hold && { rule: payload(hold.rule.source), literal: hold.rule.literal, holder: hold.holder.number }),
  };
  emit(turn, node, { case: "interruptRequested", value });
  if (gate.choices) {
    const data = payload({ interrupt_id: id, choices: questionOf(fromText(input)).choices });
    emit(turn, node, { case: "workflowQuestion", value: { message, phase: node.call?.spec.phase ?? "", data } });
  }
  if (gate.notify) emitAdded(turn, { case: "stepAdded", value: { interruptId: id } });
  return false;
}

export function questionOf(input: Json): { readonly prompt: string; readonly choices: string[] } {
  const { prompt = null, choices } = isObject(input) ? input : {};
  return { prompt: asText(prompt), choices: Array.isArray(choices) ? choices.map(asText) : [] };
}

function resolve(
  turn: Turn,
  { id, node }: Interrupt,
  status: Exclude<InterruptStatus, "open">,
  timedOut = false,
): void {
  emit(turn, node, { case: "interruptResolved", value: { id, resolution: resolutions.code[status], timedOut } });
  if (status === "rejected") skip(turn, node, "rejected");
}

export function withdraw(turn: Turn, node: Node): void {
  if (node.interrupt?.node === node) resolve(turn, node.interrupt, "withdrawn");
}

export function approversOf({ gate, escalated }: Interrupt): readonly string[] {
  return escalated && gate.approvers.length > 0 ? [...gate.approvers, ...gate.escalateTo] : gate.approvers;
}

function refuseVoter(run: Run, interrupt: Interrupt, { name, groups }: Actor, approved: boolean): void {
  const approvers = approversOf(interrupt);
  if (approvers.length > 0 && !approvers.some((approver) => approver === name || groups.includes(approver))) {
    throw new RegraftError("forbidden", `"${name}" may not answer this; its approvers are ${approvers.join(", ")}`);
  }
  if (approved && !interrupt.gate.allowSelf && run.starters.includes(name)) {
    throw new RegraftError("forbidden", `"${name}" started this run, and so may not approve it (allow_self)`);
  }
  if (interrupt.votes.some((vote) => vote.by === name)) {
    throw new RegraftError("already_answered", `"${name}" has answered this already, and each name has one vote`);
  }
}

/** An approval's data, with its schema's defaults. Throws if it does not fit. */
function acceptData({ gate, input }: Interrupt, data: Json | undefined): Json | undefined {
  const { schema } = gate;
  if (gate.choices) {
    const { choices } = questionOf(input);
    if (data === undefined || (choices.length > 0 && !choices.includes(asText(data)))) {
      const wanted =
        choices.length > 0 ? `one of ${choices.map((choice) => JSON.stringify(choice)).join(", ")}` : "an answer";
      throw new RegraftError(
        "invalid_answer",
        `this is a question, which needs ${wanted}; give it with "regraft answer"`,
      );
    }
  }
  if (!schema) return data;
  // No data at all is as good as an empty map, where null is not what the schema takes.
  const given = schema.withDefaults(data ?? (schema.check(schema.withDefaults(null)) ? {} : null));
  const problem = schema.check(given);
  if (problem) throw new RegraftError("invalid_answer", `the answer's data does not fit its schema: ${problem}`);
  return given;
}

export function onAnswer(turn: Turn, id: string, actor: Actor, { approved, feedback, data }: GivenAnswer): void {
  const interrupt = turn.run.extras?.interrupts.get(id);
  if (!interrupt) throw unknownInterrupt(id);
  const { gate, node, status, timedOut, deadline } = interrupt;
  if (status !== "open") {
    throw new RegraftError(
      "interrupt_settled",
      `it is too late: ${id} was ${status}${timedOut ? " when its time ran out" : ""}`,
    );
  }
  if (deadline !== 0 && deadline <= turn.at && (gate.onTimeout !== "escalate" || interrupt.escalated)) {
    throw new RegraftError("interrupt_settled", `it is too late: the time for ${id} has run out`);
  }
  refuseVoter(turn.run, interrupt, actor, approved);
  // The limits come first, so that no schema is made to walk a value that is past them.
  if (data !== undefined) toText(data, "the answer's data", turn.around.limits);
  const recorded = payload(approved ? acceptData(interrupt, data) : data);
  emit(turn, node, { case: "interruptAnswered", value: { id, by: actor.name, approved, feedback, data: recorded } });
  const alike = interrupt.votes.filter((vote) => vote.approved === approved).length;
  if (alike >= (approved ? gate.quorum : gate.rejectQuorum))
    resolve(turn, interrupt, approved ? "approved" : "rejected");
}

export function onInterruptTimeout(turn: Turn, interrupt: Interrupt): void {
  const { id, node, gate, escalated } = interrupt;
  const { onTimeout, timeout = 0 } = gate;
  if (onTimeout === "escalate" && !escalated) {
    emit(turn, node, {
      case: "interruptEscalated",
      value: { id, to: [...gate.escalateTo], deadline: turn.at + timeout },
    });
    if (gate.notify) emitAdded(turn, { case: "stepAdded", value: { interruptId: id } });
  } else if (onTimeout === "fail") {
    resolve(turn, interrupt, "withdrawn", true);
    failNode(turn, node, { code: "interrupt_timeout", message: `nobody answered within ${formatDuration(timeout)}` });
  } else {
    resolve(turn, interrupt, onTimeout === "approve" ? "approved" : "rejected", true);
  }
}

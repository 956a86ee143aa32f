import { create, type MessageInitShape } from "@bufbuild/protobuf";
import { EventSchema } from "../gen/regraft/v1/event_pb.ts";
import type { Consultation, Fault } from "../model/calls.ts";
import { RegraftError } from "../model/errors.ts";
import type { WaitReason } from "../model/views.ts";
import { fold } from "./fold/fold.ts";
import type { Decision, Surroundings } from "./protocol.ts";
import type { Node } from "./state/node.ts";
import { type Consult, extrasOf, type Run } from "./state/run.ts";
import { waitReasons } from "./wire.ts";

/** A decision in the making. */
export interface Turn extends Decision {
  readonly run: Run;
  readonly around: Surroundings;
}

export type EventPayload = NonNullable<MessageInitShape<typeof EventSchema>["payload"]>;

/** Records an event about a node, or about the run, and applies it at once. */
export function emit(turn: Turn, node: Node | undefined, payload: EventPayload): void {
  const event = create(EventSchema, { node: node?.number ?? 0, stepId: node?.path ?? "", payload });
  fold(turn.run, event, turn.at);
  turn.events.push(event);
}

/** Records that a node joins the run, unless it is `known` from before, and gives that node. */
export function emitAdded(turn: Turn, payload: EventPayload & { case: "stepAdded" }, known?: Node): Node | undefined {
  emit(turn, undefined, payload);
  const node = known ?? turn.run.nodes.at(-1);
  const event = turn.events.at(-1);
  if (event && node) [event.node, event.stepId] = [node.number, node.path];
  return node;
}

export function wait(
  turn: Turn,
  node: Node | undefined,
  reason: WaitReason,
  on: { until?: number; name?: string; limit?: string },
): void {
  emit(turn, node, { case: "stepWaiting", value: { reason: waitReasons.code[reason], ...on } });
}

export function wake(turn: Turn, node: Node | undefined): void {
  emit(turn, node, { case: "stepWoken", value: {} });
}

/** Asks user code. The answer comes back as a command. */
export function consult(turn: Turn, about: Consult, question: Consultation): void {
  const extras = extrasOf(turn.run);
  const ticket = ++extras.tickets;
  extras.consults.set(ticket, about);
  if (about.kind !== "scheduler") about.node.consulting = true;
  turn.effects.push({ type: "consult", ticket, question });
}

/** The fault for a refusal that arose while a step was being prepared. Anything else is a bug, and is thrown on. */
export function faultOf(error: unknown): Fault {
  if (!(error instanceof RegraftError)) throw error;
  return { code: error.code, message: error.message, permanent: true };
}

import { create } from "@bufbuild/protobuf";
import { type Interrupt, InterruptSchema } from "../../gen/regraft/v1/interrupt_pb.ts";
import type { InterruptView } from "../../model/views.ts";
import { interruptStatuses } from "./enums.ts";
import { showTime } from "./parts.ts";
import { charge, type Room, showSchema, showText, showValue } from "./room.ts";

export function showInterrupt(room: Room, view: InterruptView): Interrupt {
  const { runId } = view;
  charge(room, view.stepId + view.workflow + view.target, 256);
  const message = showText(room, view.message);
  const payload = view.payload === null ? undefined : showValue(room, runId, view.payload);
  const input = showValue(room, runId, view.input);
  return create(InterruptSchema, {
    ...view,
    status: interruptStatuses[view.status],
    message,
    payload: payload?.value,
    payloadRef: payload?.ref,
    input: input.value,
    inputRef: input.ref,
    schemaJson: showSchema(room, view.schema),
    choices: view.choices.map((choice) => showText(room, choice)),
    approvers: view.approvers.map((approver) => charge(room, approver)),
    votes: view.votes.map((vote) => ({
      by: charge(room, vote.by, 32),
      approved: vote.approved,
      feedback: showText(room, vote.feedback),
      data: vote.data === null ? undefined : showValue(room, runId, vote.data),
      time: showTime(vote.time),
    })),
    createdAt: showTime(view.createdAt),
    deadline: showTime(view.deadline),
  });
}

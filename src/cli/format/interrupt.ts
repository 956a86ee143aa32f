import { type Interrupt, InterruptStatus } from "../../gen/regraft/v1/interrupt_pb.ts";
import type { Json } from "../../model/json.ts";
import { valueOf } from "../replies.ts";
import type { Session } from "../session.ts";
import { fields } from "./text.ts";
import { timeText, valueText, word } from "./words.ts";

const longestValue = 4000;

function stateText({ status, votes, quorum, stage, stages, escalated, timedOut }: Interrupt): string {
  const approvals = votes.filter((vote) => vote.approved).length;
  const parts = [
    word(InterruptStatus, status),
    quorum > 1 && `${approvals} of ${quorum} approvals`,
    stages > 1 && `stage ${stage} of ${stages}`,
    escalated && "escalated",
    timedOut && "timed out",
  ];
  return parts.filter(Boolean).join(", ");
}

export function recordedText(interrupt: Interrupt | undefined): string {
  return interrupt && !interrupt.question ? `Recorded. The approval is now ${stateText(interrupt)}.` : "Recorded.";
}

/** All that a person needs in order to answer. */
export async function interruptText(session: Session, interrupt: Interrupt): Promise<string> {
  const { id, runId, question, votes } = interrupt;
  const shown = (value: Json): string => {
    const text = valueText(value);
    if (text.length <= longestValue) return text;
    const whole = session.suggest("interrupts", "--run", runId, "--json");
    return `${text.slice(0, longestValue)}\n(${text.length - longestValue} more characters: ${whole})`;
  };
  return fields({
    [question ? "question" : "approval"]: interrupt.message || "(no message)",
    id,
    run: `${runId} (${interrupt.workflow})`,
    step: interrupt.target && !question ? `${interrupt.stepId}, which calls ${interrupt.target}` : interrupt.stepId,
    payload: shown(await valueOf(session, interrupt.payload, interrupt.payloadRef)),
    input: question ? "" : shown(await valueOf(session, interrupt.input, interrupt.inputRef)),
    choices: interrupt.choices.map((choice, index) => `${index + 1}) ${choice}`).join("\n"),
    schema: interrupt.schemaJson,
    approvers: interrupt.approvers.join(", "),
    state: stateText(interrupt),
    votes: votes
      .map(({ by, approved, feedback }) => `${by} ${approved ? "approved" : "rejected"}${feedback && `: ${feedback}`}`)
      .join("\n"),
    deadline: timeText(interrupt.deadline),
  });
}

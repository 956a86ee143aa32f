import { timestampMs } from "@bufbuild/protobuf/wkt";
import type { Event } from "../../gen/regraft/v1/event_pb.ts";
import { clip } from "../format/text.ts";
import { failureText } from "../format/words.ts";
import type { Io, Line } from "../io.ts";

/** The events that are worth a line while somebody waits for a run. */
export const narratedTypes = [
  "workflow.phase.started",
  "workflow.log",
  "workflow.feedback",
  "workflow.finding",
  "workflow.warning",
  "step.retrying",
  "step.failed",
  "step.recovery.decided",
  "graph.mutated",
  "graph.refused",
];

/** Ten thousand items can fail in the same way. */
const mostStepLines = 30;

function lineFor({ payload, stepId }: Event): Line | undefined {
  switch (payload.case) {
    case "workflowPhaseStarted":
      return { text: `== ${payload.value.message}`, color: "cyan" };
    case "workflowLog":
    case "workflowFeedback":
      return { text: payload.value.message };
    case "workflowFinding":
      return { text: `finding: ${payload.value.message}` };
    case "workflowWarning":
      return { text: `warning: ${payload.value.message}`, color: "yellow" };
    case "stepRetrying":
      return { text: `↻ ${stepId} will be tried again: ${failureText(payload.value.error)}`, color: "yellow" };
    case "stepFailed":
      return { text: `✗ ${stepId} failed: ${failureText(payload.value.error)}`, color: "red" };
    case "stepRecoveryDecided":
      return { text: `↻ ${stepId} recovery, ${payload.value.strategy}: ${payload.value.reason}`, color: "yellow" };
    case "graphMutated":
      return { text: `the graph is now at version ${payload.value.version}`, color: "dim" };
    case "graphRefused":
      return { text: `a queued change was refused: ${failureText(payload.value.error)}`, color: "yellow" };
    default:
      return undefined;
  }
}

/** Tells on stderr what a run logs and what goes wrong in it, from the time `since` on. */
export function createNarrator(io: Io, since: number): (event: Event) => void {
  let stepLines = 0;
  return (event) => {
    const line = lineFor(event);
    if (!line || (event.time && timestampMs(event.time) < since)) return;
    if (event.type.startsWith("workflow.")) io.note(line.text, line.color);
    else if (++stepLines <= mostStepLines) io.note(clip(line.text, 300), line.color);
    else if (stepLines === mostStepLines + 1) io.note("(more of the kind are in the run's events)", "dim");
  };
}

import type { Consultation, Outcome } from "../model/calls.ts";
import { formatDuration } from "../model/duration.ts";
import { RegraftError } from "../model/errors.ts";
import { fromText, type Json } from "../model/json.ts";
import type { Runner } from "./call-table.ts";

const subjects = { scheduler: "the scheduler", recovery: "the recovery handler", edges: "a condition on an edge into" };
const tries = 3;

/** A consultation changes nothing, so one that is lost with its process is simply asked again. */
export async function consult(question: Consultation, runner: () => Runner, patience: number): Promise<Json> {
  for (let tried = 1; ; tried++) {
    const outcome = await askOnce(question, runner(), patience);
    if (outcome.kind === "completed") return fromText(outcome.output);
    if (outcome.kind === "lost" && tried < tries) continue;
    const { message } = outcome.kind === "failed" ? outcome.fault : outcome;
    const code = question.kind === "scheduler" ? "scheduler_failed" : "tool_failed";
    throw new RegraftError(code, `${subjects[question.kind]} "${question.name}" failed: ${message}`);
  }
}

function askOnce(question: Consultation, runner: Runner, patience: number): Promise<Outcome> {
  return new Promise((resolve) => {
    const timer = setTimeout(() => {
      const message = `it did not answer within ${formatDuration(patience)}`;
      asked.abort(message);
      resolve({ kind: "failed", fault: { code: "timeout", message } });
    }, patience);
    const asked = runner.consult(question, (outcome) => {
      clearTimeout(timer);
      resolve(outcome);
    });
  });
}

import { RunStatus, StepStatus, WaitReason } from "../../gen/regraft/v1/common_pb.ts";
import type { Run, Step } from "../../gen/regraft/v1/run_pb.ts";
import { listInterrupts } from "../answers.ts";
import { clip, oneLine } from "../format/text.ts";
import { listSteps, withAllSteps } from "../replies.ts";
import type { Session } from "../session.ts";
import { readEvents } from "./feed.ts";

const mostWaits = 10;

/** The first few steps that wait for a signal or a plugin, however deep they are. */
async function stalledSteps(session: Session, run: Run): Promise<Step[]> {
  const stalled: Step[] = [];
  const scopes = [(await withAllSteps(session, run)).steps];
  for (const steps of scopes) {
    for (const step of steps) {
      if (step.status !== StepStatus.WAITING && step.status !== StepStatus.RUNNING) continue;
      if (step.waitReason === WaitReason.SIGNAL || step.waitReason === WaitReason.PLUGIN) stalled.push(step);
      else if (step.children > 0 && scopes.length < 50) scopes.push(await listSteps(session, run.id, step.path));
    }
  }
  return stalled.slice(0, mostWaits);
}

async function stalledHints(session: Session, run: Run): Promise<string[]> {
  const stalled = await stalledSteps(session, run);
  if (stalled.length === 0) return [];
  // Only the event says which signal or tool it is.
  const names = new Map<string, string>();
  await readEvents(
    session,
    { runId: run.id, types: ["step.waiting"], cursor: "" },
    ({ stepId, payload }) => {
      if (payload.case === "stepWaiting") names.set(stepId, payload.value.name);
    },
    { historyOnly: true },
  );
  return stalled.map(({ path, waitReason, target }) => {
    const name = oneLine(names.get(path) || target);
    return waitReason === WaitReason.SIGNAL
      ? `${path} waits for the signal "${name}"\n  ${session.suggest("runs", "signal", run.id, name)}`
      : `${path} waits for "${name}", which no plugin or worker offers now\n  mend its plugin, or start its worker: ${session.suggest("plugins")}`;
  });
}

/** What an unfinished run waits for, each with the command that moves it on. */
export async function describeWaits(session: Session, run: Run): Promise<string[]> {
  if (run.status === RunStatus.PAUSED) return [`It goes on with:\n  ${session.suggest("runs", "resume", run.id)}`];
  const open = await listInterrupts(session, { runId: run.id, limit: mostWaits + 1 });
  const hints = open.slice(0, mostWaits).map(({ id, stepId, message, question, choices }) => {
    const shown = clip(message, 300);
    return question
      ? `${stepId} asks: ${shown}${choices.length > 0 ? ` (${clip(choices.join(", "), 300)})` : ""}\n  ${session.suggest("answer", id, "ANSWER")}`
      : `${stepId} waits for approval: ${shown}\n  ${session.suggest("approve", id)}\n  ${session.suggest("reject", id)}`;
  });
  if (open.length > mostWaits) hints.push(`There are more:\n  ${session.suggest("interrupts", "--run", run.id)}`);
  return [...hints, ...(await stalledHints(session, run))];
}

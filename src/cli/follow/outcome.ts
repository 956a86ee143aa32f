import { RunStatus } from "../../gen/regraft/v1/common_pb.ts";
import type { Run } from "../../gen/regraft/v1/run_pb.ts";
import { exit } from "../exit.ts";
import { indent } from "../format/text.ts";
import { failureText, hasEnded, spanText, usageText, valueText, word } from "../format/words.ts";
import { printRunJson, runOf, valueOf } from "../replies.ts";
import type { Session } from "../session.ts";
import { followRun, leavingText } from "./follow.ts";
import { progressView } from "./view.ts";
import { describeWaits } from "./waits.ts";

/** Says on stderr where a run stands and how to go on, and gives the exit status. */
export async function tellOutcome(session: Session, run: Run): Promise<number> {
  const { io } = session;
  const { id, error } = run;
  if (run.status === RunStatus.COMPLETED) {
    const cost = [spanText(run.createdAt, run.updatedAt), usageText(run.usage)].filter(Boolean).join(", ");
    io.note(`Run ${id} completed in ${cost}.`, "green");
    return exit.ok;
  }
  const state = `${run.status === RunStatus.FAILED ? "" : "is "}${word(RunStatus, run.status)}`;
  const cause = error ? `${error.stepId && ` at ${error.stepId}`}: ${failureText(error)}` : ".";
  io.note(`Run ${id} ${state}${cause}`, hasEnded(run) ? "red" : "yellow");
  if (error?.stepId) io.note(`  look closer: ${session.suggest("runs", "show", id, "--step", error.stepId)}`);
  if (hasEnded(run)) {
    io.note(`  resume it:   ${session.suggest("runs", "resume", id)}`);
    return exit.failed;
  }
  for (const hint of await describeWaits(session, run)) io.note(indent(hint));
  return exit.waiting;
}

async function printOutput(session: Session, run: Run): Promise<void> {
  const output = await valueOf(session, run.output, run.outputRef);
  if (output !== null) await session.io.print(valueText(output));
}

/** The time from which a run's events are news to this command. */
export const commandStart = (): number => Math.floor(performance.timeOrigin);

/** Waits for a run, prints its result, and gives the exit status. */
export async function finishRun(session: Session, runId: string, since: number): Promise<number> {
  const run = await followRun(session, runId, progressView(session, since));
  const status = await tellOutcome(session, run);
  await (session.json ? printRunJson(session, run) : printOutput(session, run));
  return status;
}

/** Prints a run that was just set going, and does not wait for it. */
export async function detachRun(session: Session, run: Run): Promise<number> {
  await (session.json ? printRunJson(session, run) : session.io.print(run.id));
  if (session.hasDaemon() || hasEnded(run)) return exit.ok;
  session.io.note(leavingText(session, run.id));
  return exit.waiting;
}

/** After a command has acted on a run: a daemon takes it from here, and with none this command does. */
export async function carryOn(session: Session, runId: string): Promise<number> {
  if (session.hasDaemon()) return exit.ok;
  const run = await followRun(session, runId, progressView(session, commandStart()));
  const status = await tellOutcome(session, run);
  // With `--json`, stdout has the action's own reply.
  if (!session.json) await printOutput(session, run);
  return status;
}

/** As `carryOn`, for an action that a run which has ended accepts too. Such a run stays as it is until it is resumed. */
export async function actAndCarryOn(session: Session, runId: string, act: () => Promise<void>): Promise<number> {
  const before = session.hasDaemon() ? undefined : runOf(await session.call((client) => client.runs.getRun({ runId })));
  await act();
  if (!before || !hasEnded(before)) return carryOn(session, runId);
  session.io.note(`The run has ended. It goes on with:\n  ${session.suggest("runs", "resume", runId)}`);
  return exit.ok;
}

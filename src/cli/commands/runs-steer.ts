import { toValue } from "../../client/index.ts";
import { DeleteRunResponseSchema, type Run, SignalRunResponseSchema } from "../../gen/regraft/v1/run_pb.ts";
import { exit } from "../exit.ts";
import { followRun } from "../follow/follow.ts";
import { actAndCarryOn, commandStart, detachRun, finishRun, tellOutcome } from "../follow/outcome.ts";
import { progressView } from "../follow/view.ts";
import { hasEnded } from "../format/words.ts";
import { budgetOf, type BudgetOptions, jsonOption } from "../option-values.ts";
import { confirm, printRunJson, runOf } from "../replies.ts";
import type { Session } from "../session.ts";

interface RestartOptions {
  readonly latest?: boolean;
  readonly detach?: boolean;
}

async function report(session: Session, run: Run, text: string): Promise<void> {
  if (session.json) await printRunJson(session, run);
  else session.io.note(text);
}

export async function cancel(session: Session, runId: string, { reason }: { reason?: string }): Promise<number> {
  let run = runOf(await session.callOnce((client) => client.runs.cancelRun({ runId, reason })));
  const carries = !hasEnded(run) && !session.hasDaemon();
  if (carries) run = await followRun(session, runId, progressView(session, commandStart()));
  const state = hasEnded(run) ? "cancelled" : "being cancelled; cancelling again stops its `run_if: always` steps too";
  await report(session, run, `Run ${runId} is ${state}.`);
  return carries && !hasEnded(run) ? tellOutcome(session, run) : exit.ok;
}

export async function pause(session: Session, runId: string): Promise<void> {
  const run = runOf(await session.callOnce((client) => client.runs.pauseRun({ runId })));
  await report(session, run, `Run ${runId} is paused. It goes on with:\n  ${session.suggest("runs", "resume", runId)}`);
}

export async function resume(
  session: Session,
  runId: string,
  options: RestartOptions & BudgetOptions,
): Promise<number> {
  const request = { runId, latest: options.latest, budget: budgetOf(options) };
  const run = runOf(await session.callOnce((client) => client.runs.resumeRun(request)));
  return options.detach ? detachRun(session, run) : finishRun(session, runId, commandStart());
}

export async function fork(
  session: Session,
  runId: string,
  options: RestartOptions & { from: string },
): Promise<number> {
  const request = { runId, fromStep: options.from, latest: options.latest };
  const run = runOf(await session.callOnce((client) => client.runs.forkRun(request)));
  if (options.detach) return detachRun(session, run);
  session.io.note(`Run ${run.id}, forked from ${runId}`, "dim");
  return finishRun(session, run.id, commandStart());
}

export function signal(session: Session, runId: string, name: string, options: { data?: string }): Promise<number> {
  const data = options.data === undefined ? undefined : toValue(jsonOption("--data", options.data));
  return actAndCarryOn(session, runId, async () => {
    const reply = await session.callOnce((client) => client.runs.signalRun({ runId, name, data }));
    await confirm(session, SignalRunResponseSchema, reply, `Sent the signal "${name}".`);
  });
}

export async function remove(session: Session, runId: string): Promise<void> {
  const reply = await session.callOnce((client) => client.runs.deleteRun({ runId }));
  await confirm(session, DeleteRunResponseSchema, reply, `Deleted run ${runId}.`);
}

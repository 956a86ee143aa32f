import { once } from "node:events";
import { RunStatus } from "../../gen/regraft/v1/common_pb.ts";
import type { Run } from "../../gen/regraft/v1/run_pb.ts";
import { exit, statusOf } from "../exit.ts";
import { hasEnded } from "../format/words.ts";
import { runOf } from "../replies.ts";
import type { Session } from "../session.ts";
import type { Asker } from "./asker.ts";
import { type Feed, openFeed } from "./feed.ts";
import type { View } from "./view.ts";
import { describeWaits } from "./waits.ts";

/** What becomes of a run that this command leaves unfinished. */
export function leavingText(session: Session, runId: string): string {
  const cancel = `  cancel it:   ${session.suggest("runs", "cancel", runId)}`;
  return session.hasDaemon()
    ? `The run goes on in the daemon.\n  watch it:    ${session.suggest("runs", "watch", runId)}\n${cancel}`
    : `The run is saved, but no daemon carries it on.\n` +
        `  continue it: ${session.suggest("runs", "wait", runId)}\n${cancel}`;
}

/** Undefined if `signal` aborts first. */
async function waitForAttention(session: Session, runId: string, signal?: AbortSignal): Promise<Run | undefined> {
  try {
    return runOf(await session.call((client) => client.runs.waitRun({ runId, orAttention: true }, { signal })));
  } catch (error) {
    if (signal?.aborted) return undefined;
    throw error;
  }
}

async function settle(session: Session, runId: string, feed: Feed, asker: Asker | undefined): Promise<Run> {
  const told = new Set<string>();
  for (;;) {
    const turn = feed.nextTurn();
    if (await asker?.askNext()) continue;
    // A person at a terminal is asked at once, though other branches may still be busy.
    const run = await waitForAttention(session, runId, asker && turn);
    if (!run) continue;
    if (hasEnded(run) || run.status === RunStatus.PAUSED) return run;
    if (await asker?.askNext()) continue;
    if (!session.hasDaemon()) return run;
    for (const hint of await describeWaits(session, run)) {
      if (!told.has(hint)) session.io.note(hint);
      told.add(hint);
    }
    if (!turn.aborted) await once(turn, "abort");
  }
}

/** Shows a run until it ends or pauses or, with no daemon, until it needs what nobody here can give. */
export async function followRun(session: Session, runId: string, view: View): Promise<Run> {
  const { io } = session;
  const canAsk = view.live && io.terminal.stdin;
  const asker = canAsk ? (await import("./asker.ts")).createAsker(session, runId, view) : undefined;
  const feed = openFeed(session, runId, view.types, (event) => {
    asker?.observe(event);
    return view.show(event);
  });
  const close = (): void => {
    feed.stop();
    view.close();
    asker?.close();
  };
  const leave = (): void => {
    close();
    if (statusOf(io.stopping.reason) !== exit.ok) io.note(`\n${leavingText(session, runId)}`);
  };
  io.stopping.addEventListener("abort", leave);
  try {
    const run = await settle(session, runId, feed, asker);
    await feed.drain();
    return run;
  } finally {
    io.stopping.removeEventListener("abort", leave);
    close();
  }
}

import { setTimeout as sleep } from "node:timers/promises";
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

/** Spaces the looks at a run in which much happens. */
const lookInterval = 50;

async function settle(session: Session, runId: string, feed: Feed, asker: Asker | undefined): Promise<Run> {
  const told = new Set<string>();
  // A wait is never cancelled: an HTTP/2 server drops a connection that resets many streams.
  let waiting: Promise<Run> | undefined;
  for (;;) {
    const turn = feed.nextTurn().then(() => sleep(lookInterval, undefined));
    if (await asker?.askNext()) {
      waiting = undefined;
      continue;
    }
    waiting ??= session.call((client) => client.runs.waitRun({ runId, orAttention: true })).then(runOf);
    // A person at a terminal is asked at once, though other branches may still be busy.
    const run = await (asker ? Promise.race([waiting, turn]) : waiting);
    if (!run) continue;
    waiting = undefined;
    if (hasEnded(run) || run.status === RunStatus.PAUSED) return run;
    if (await asker?.askNext()) continue;
    if (!session.hasDaemon()) return run;
    for (const hint of await describeWaits(session, run)) {
      if (!told.has(hint)) session.io.note(hint);
      told.add(hint);
    }
    await turn;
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

import { exit } from "../exit.ts";
import { readEvents } from "../follow/feed.ts";
import { followRun } from "../follow/follow.ts";
import { commandStart, finishRun, tellOutcome } from "../follow/outcome.ts";
import { canDraw, eventView } from "../follow/view.ts";
import { printEvent } from "../format/event.ts";
import { hasEnded } from "../format/words.ts";
import { printRunJson, runOf } from "../replies.ts";
import type { Session } from "../session.ts";

export async function wait(session: Session, runId: string, { orAttention = false }): Promise<number> {
  const run = orAttention && runOf(await session.call((client) => client.runs.waitRun({ runId, orAttention })));
  if (!run || hasEnded(run)) return finishRun(session, runId, commandStart());
  await tellOutcome(session, run);
  if (session.json) await printRunJson(session, run);
  return exit.ok;
}

export async function watch(session: Session, runId: string): Promise<number> {
  if (canDraw(session) && session.io.terminal.stdout) return finishRun(session, runId, 0);
  return tellOutcome(session, await followRun(session, runId, eventView(session)));
}

export async function events(
  session: Session,
  runId: string | undefined,
  { type = [], follow = false }: { type?: string[]; follow?: boolean },
): Promise<void> {
  const query = { runId: runId ?? "", types: type, cursor: "" };
  await readEvents(session, query, (event) => printEvent(session, event, !runId), { historyOnly: !follow });
}

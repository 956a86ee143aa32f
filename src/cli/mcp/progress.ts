import type { Event } from "../../gen/regraft/v1/event_pb.ts";
import { openFeed } from "../follow/feed.ts";
import { clip } from "../format/text.ts";
import type { Session } from "../session.ts";

export type Tell = (progress: number, message: string) => void;

const types = ["step.started", "step.completed", "step.progress", "workflow.phase.started", "workflow.log"];
/** Many clients give up on a call that is silent for a minute. */
const heartbeat = 15_000;
/** After so many notifications, they are spaced by this many milliseconds. */
const [unspaced, spacing] = [100, 250];

function messageFor({ type, stepId, payload }: Event): string | undefined {
  if (payload.case === "stepProgress") return `${stepId}: ${payload.value.message}`;
  if (payload.case === "workflowPhaseStarted" || payload.case === "workflowLog") return payload.value.message;
  return types.includes(type) ? `${stepId} ${type.replace("step.", "")}` : undefined;
}

/** Tells what a run does while `waiting` lasts. A graph can grow, so the count has no total. */
export async function withProgress<T>(session: Session, runId: string, tell: Tell, waiting: Promise<T>): Promise<T> {
  let [count, toldAt] = [0, 0];
  function say(message: string | undefined): void {
    if (message === undefined || (count >= unspaced && Date.now() - toldAt < spacing)) return;
    toldAt = Date.now();
    tell(++count, clip(message, 300));
  }
  say(`run ${runId}`);
  const timer = setInterval(() => say(`run ${runId} goes on`), heartbeat);
  const feed = openFeed(session, runId, types, (event) => say(messageFor(event)));
  void feed.nextTurn();
  try {
    const result = await waiting;
    await feed.drain();
    return result;
  } finally {
    clearInterval(timer);
    feed.stop();
  }
}

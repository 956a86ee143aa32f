import type { Event } from "../gen/regraft/v1/event_pb.ts";
import { toFault } from "../kernel/wire.ts";
import type { AttemptView } from "../model/views.ts";
import type { Store } from "../store/store.ts";
import { inlineValues } from "./codec.ts";
import { readJournal } from "./journal.ts";

type Draft = { -readonly [Key in keyof AttemptView]: AttemptView[Key] } & { logs: AttemptView["logs"][number][] };

function foldAttempts(events: readonly { event: Event; at: number }[]): AttemptView[] {
  const attempts: Draft[] = [];
  for (const { event, at } of events) {
    const { payload } = event;
    const last = attempts.at(-1);
    const open = last?.endedAt === undefined ? last : undefined;
    // A function that is replayed after a wait goes on with its attempt.
    if (payload.case === "stepStarted" && !open)
      attempts.push({ number: payload.value.attempt, startedAt: at, logs: [] });
    if (!open) continue;
    if (payload.case === "stepLog") {
      open.logs.push({ time: at, level: payload.value.kind, message: payload.value.message });
    } else if (payload.case === "stepCompleted" || payload.case === "stepSkipped") {
      open.endedAt = at;
    } else if (payload.case === "stepLost" || payload.case === "stepCancelled") {
      Object.assign(open, {
        endedAt: at,
        error: { code: payload.case === "stepLost" ? "outcome_unknown" : "cancelled", message: payload.value.message },
      });
    } else if (
      payload.case === "stepFailed" ||
      payload.case === "stepRetrying" ||
      payload.case === "stepRecoveryStarted"
    ) {
      Object.assign(open, { endedAt: at, error: toFault(payload.value.error) });
    }
  }
  return attempts;
}

/** A node's attempts with their logs, which a run does not keep in memory. */
export async function readAttempts(store: Store, runId: string, node: number): Promise<AttemptView[]> {
  const events: { event: Event; at: number }[] = [];
  for await (const entries of readJournal(store, runId)) {
    for (const entry of entries)
      for (const event of entry.events) if (event.node === node) events.push({ event, at: entry.at });
  }
  await inlineValues(
    store,
    events.map(({ event }) => event).filter(({ payload }) => payload.value && "error" in payload.value),
    new Map(),
  );
  return foldAttempts(events);
}

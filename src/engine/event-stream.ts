import { create } from "@bufbuild/protobuf";
import { timestampFromMs } from "@bufbuild/protobuf/wkt";
import { EventSchema } from "../gen/regraft/v1/event_pb.ts";
import { payload } from "../kernel/wire.ts";
import type { Clock } from "../model/clock.ts";
import type { Store } from "../store/store.ts";
import { inlineValues } from "./codec.ts";
import type { CursorEvent, EventRequest } from "./engine.ts";
import { feedReader, runReader } from "./event-readers.ts";
import { filterOf } from "./event-types.ts";
import { payloadsOf } from "./payloads.ts";
import { hasCode, unknownRun } from "./refusals.ts";
import type { Subscribers, Subscription } from "./subscribers.ts";

interface Dependencies {
  readonly store: Store;
  readonly clock: Clock;
  readonly subscribers: Subscribers;
}

const batchBytes = 1024 * 1024;

/**
 * Reads large values only as the subscriber gets to them, so that a slow one holds few. By then a run may have been
 * deleted with its values, which ends its own stream, and which the stream over all runs passes over.
 */
async function* withValues(
  store: Store,
  events: CursorEvent[],
  ofRun: string | undefined,
): AsyncGenerator<readonly CursorEvent[]> {
  const deleted = new Set<string>();
  const texts = new Map<string, string>();
  let batch: CursorEvent[] = [];
  let bytes = 0;
  // Events are taken out of the page, which would otherwise come to hold all its values.
  events.reverse();
  for (let placed = events.pop(); placed; placed = events.pop()) {
    const { event } = placed;
    const size = payloadsOf(event).reduce((sum, { ref }) => sum + (ref?.size ?? 0), 0);
    try {
      if (size > 0) await inlineValues(store, [event], texts);
    } catch (error) {
      if (!hasCode(error, "unknown_value") || (await store.run(event.runId))) throw error;
      if (ofRun !== undefined) throw unknownRun(ofRun);
      deleted.add(event.runId);
    }
    if (deleted.has(event.runId)) continue;
    batch.push(placed);
    if ((bytes += size) < batchBytes) continue;
    yield batch;
    [batch, bytes] = [[], 0];
    texts.clear();
  }
  if (batch.length > 0) yield batch;
}

function takeProgress({ progress }: Subscription, cursor: string, at: number): CursorEvent[] {
  return progress.splice(0).map(({ message, data, ...place }) => {
    const value = { message, data: payload(data ?? undefined) };
    const event = create(EventSchema, {
      ...place,
      type: "step.progress",
      time: timestampFromMs(at),
      payload: { case: "stepProgress", value },
    });
    return { event, cursor };
  });
}

const attemptEndings = new Set(["step.completed", "step.failed", "step.retrying", "step.cancelled", "step.lost"]);

/**
 * Progress follows the page, which may hold its attempt's start. If the page holds that attempt's end too, it goes just
 * before that, so that a subscriber who stops there has the whole of a streamed text. Its cursor is the previous event's.
 */
function interleave(page: CursorEvent[], progress: CursorEvent[], from: string): CursorEvent[] {
  if (progress.length === 0) return page;
  const keyOf = ({ event }: CursorEvent): string => `${event.runId} ${event.node}`;
  const unplaced = new Map<string, CursorEvent[]>();
  for (const report of progress) {
    const reports = unplaced.get(keyOf(report));
    if (reports) reports.push(report);
    else unplaced.set(keyOf(report), [report]);
  }
  const all: CursorEvent[] = [];
  for (const placed of page) {
    if (attemptEndings.has(placed.event.type)) {
      const cursor = all.at(-1)?.cursor ?? from;
      for (const { event } of unplaced.get(keyOf(placed)) ?? []) all.push({ event, cursor });
      unplaced.delete(keyOf(placed));
    }
    all.push(placed);
  }
  return all.concat(progress.filter((report) => unplaced.has(keyOf(report))));
}

export async function* streamEvents(
  { store, clock, subscribers }: Dependencies,
  request: EventRequest,
  signal: AbortSignal,
): AsyncGenerator<readonly CursorEvent[]> {
  const wanted = filterOf(request.types ?? []);
  const { runId } = request;
  const subscription = subscribers.subscribe(runId, "events", signal);
  try {
    const reader = await (runId === undefined ? feedReader(store, request) : runReader(store, runId, request));
    while (!signal.aborted) {
      const from = reader.cursor();
      const events = await reader.next().then((page) => {
        const progress = request.historyOnly ? [] : takeProgress(subscription, reader.cursor(), clock.now());
        if (!page && progress.length === 0) return undefined;
        return interleave(page ?? [], progress, from).filter(({ event }) => wanted(event));
      });
      if (events) yield* withValues(store, events, runId);
      else if (await reader.isDone()) return;
      else await subscription.news();
    }
  } finally {
    subscription.close();
  }
}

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
      const events = await reader.next().then((page) => page?.filter(({ event }) => wanted(event)));
      if (events) yield* withValues(store, events, runId);
      const progress = takeProgress(subscription, reader.cursor(), clock.now()).filter(({ event }) => wanted(event));
      if (progress.length > 0 && !request.historyOnly) yield progress;
      if (events) continue;
      if (await reader.isDone()) return;
      await subscription.news();
    }
  } finally {
    subscription.close();
  }
}

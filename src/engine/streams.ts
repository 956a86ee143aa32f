import { create } from "@bufbuild/protobuf";
import { timestampFromMs } from "@bufbuild/protobuf/wkt";
import { type Event, EventSchema } from "../gen/regraft/v1/event_pb.ts";
import { payload } from "../kernel/wire.ts";
import type { Clock } from "../model/clock.ts";
import { RegraftError } from "../model/errors.ts";
import { didYouMean } from "../model/suggest.ts";
import { hasEnded, type InterruptView } from "../model/views.ts";
import type { Store, StoredChunk } from "../store/store.ts";
import { decodeChunk, inlineValues } from "./codec.ts";
import type { CursorEvent, EventRequest } from "./engine.ts";
import { readInterruptRows } from "./interrupt-rows.ts";
import { unknownRun } from "./journal.ts";
import { payloadsOf } from "./payloads.ts";
import type { Subscribers, Subscription } from "./subscribers.ts";

interface Dependencies {
  readonly store: Store;
  readonly clock: Clock;
  readonly subscribers: Subscribers;
}

const typeNames: ReadonlyMap<string | undefined, string> = new Map(
  EventSchema.fields.filter((field) => field.oneof).map((field) => [field.localName, field.name.replaceAll("_", ".")]),
);

export function typeOf(event: Event): string {
  return typeNames.get(event.payload.case) ?? "";
}

function filterOf(patterns: readonly string[]): (event: Event) => boolean {
  const known = [...typeNames.values()];
  const matches = (pattern: string): string[] => {
    const types = known.filter((type) =>
      pattern.endsWith("*") ? type.startsWith(pattern.slice(0, -1)) : type === pattern,
    );
    if (types.length === 0)
      throw new RegraftError("invalid_request", `there is no event type "${pattern}"${didYouMean(pattern, known)}`);
    return types;
  };
  const wanted = new Set(patterns.length > 0 ? patterns.flatMap(matches) : known);
  return (event) => wanted.has(event.type);
}

/** A chunk's own events, with all that follows from their place filled in. */
function eventsOf(runId: string, { seq, chunk }: StoredChunk): Event[] {
  let next = seq;
  return decodeChunk(chunk).flatMap(({ at, events, inherited }) =>
    inherited
      ? []
      : events.map((event) =>
          Object.assign(event, { runId, seq: runId ? ++next : 0, type: typeOf(event), time: timestampFromMs(at) }),
        ),
  );
}

/** A place in the journal, from which the next events can be read. */
interface Reader {
  readonly cursor: () => string;
  /** Undefined when there is nothing more for now. */
  next(): Promise<CursorEvent[] | undefined>;
  /** Whether nothing more is to come. */
  isDone(): Promise<boolean>;
}

async function runReader(store: Store, runId: string, { cursor, liveOnly }: EventRequest): Promise<Reader> {
  const row = await store.run(runId);
  if (!row) throw unknownRun(runId);
  if (cursor && (!/^\d+$/.test(cursor) || Number(cursor) > row.seq)) {
    throw new RegraftError("invalid_request", `"${cursor}" is not a cursor of run ${runId}`);
  }
  let seq = cursor ? Number(cursor) : liveOnly ? row.seq : 0;
  return {
    cursor: () => String(seq),
    async next() {
      const events = (await store.journal(runId, seq))
        .flatMap((chunk) => eventsOf(runId, chunk))
        .filter((event) => event.seq > seq);
      seq += events.length;
      return events.length > 0 ? events.map((event) => ({ event, cursor: String(event.seq) })) : undefined;
    },
    async isDone() {
      const now = await store.run(runId);
      return !now || (now.seq === seq && hasEnded(now.status));
    },
  };
}

/** The store's cursors count chunks. A place inside one is `<the cursor before it>,<its own>,<events given>`. */
async function feedReader(store: Store, { cursor = "", liveOnly }: EventRequest): Promise<Reader> {
  const [start = "", inside, given] = cursor.split(",");
  let after = !cursor && liveOnly ? await store.feedEnd() : start;
  return {
    cursor: () => after,
    async next() {
      const chunks = await store.feed(after);
      if (chunks.length === 0) return undefined;
      return chunks.flatMap((chunk) => {
        const before = after;
        after = chunk.cursor;
        const events = eventsOf(chunk.runId, chunk);
        const placed = events.map((event, index) => ({
          event,
          cursor: index === events.length - 1 ? after : `${before},${after},${index + 1}`,
        }));
        return chunk.cursor === inside ? placed.slice(Number(given)) : placed;
      });
    },
    isDone: () => Promise.resolve(false),
  };
}

const batchBytes = 1024 * 1024;

/** Reads large values only as the subscriber gets to them, so that a slow one holds few. */
async function* withValues(store: Store, events: readonly CursorEvent[]): AsyncGenerator<readonly CursorEvent[]> {
  for (let from = 0; from < events.length;) {
    let to = from;
    for (let bytes = 0; to < events.length && bytes < batchBytes;) {
      const event = events[to++]?.event;
      for (const { ref } of event ? payloadsOf(event) : []) bytes += ref?.size ?? 0;
    }
    const batch = events.slice(from, (from = to));
    await inlineValues(
      store,
      batch.map(({ event }) => event),
      new Map(),
    );
    yield batch;
  }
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
      const events = await reader.next();
      if (events)
        yield* withValues(
          store,
          events.filter(({ event }) => wanted(event)),
        );
      const progress = takeProgress(subscription, reader.cursor(), clock.now()).filter(({ event }) => wanted(event));
      if (progress.length > 0 && !request.historyOnly) yield progress;
      if (events) continue;
      if (request.historyOnly || (await reader.isDone())) return;
      await subscription.news();
    }
  } finally {
    subscription.close();
  }
}

export async function* streamInterrupts(
  { store, subscribers }: Dependencies,
  runId: string | undefined,
  signal: AbortSignal,
): AsyncGenerator<InterruptView> {
  const subscription = subscribers.subscribe(runId, "interrupts", signal);
  try {
    for (let after: string | undefined = ""; after !== undefined && !signal.aborted;) {
      const rows = await store.listInterrupts({ ...(runId && { runId }), after, limit: 100 });
      yield* await readInterruptRows(store, rows);
      after = rows.at(-1)?.id;
    }
    for (; !signal.aborted; await subscription.news()) {
      for (const [id, view] of subscription.interrupts) {
        subscription.interrupts.delete(id);
        yield view;
      }
    }
  } finally {
    subscription.close();
  }
}

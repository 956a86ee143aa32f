import { timestampFromMs } from "@bufbuild/protobuf/wkt";
import type { Event } from "../gen/regraft/v1/event_pb.ts";
import { RegraftError } from "../model/errors.ts";
import { hasEnded } from "../model/views.ts";
import type { Store, StoredChunk } from "../store/store.ts";
import { decodeChunk } from "./codec.ts";
import type { CursorEvent, EventRequest } from "./engine.ts";
import { typeOf } from "./event-types.ts";
import { unknownRun } from "./refusals.ts";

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

const endings = new Set<string | undefined>(["workflow.completed", "workflow.failed", "workflow.cancelled"]);

/** A place in the journal, from which the next events can be read. */
export interface Reader {
  readonly cursor: () => string;
  /** Undefined when there is nothing more for now. */
  next(): Promise<CursorEvent[] | undefined>;
  /** Whether nothing more is to come. */
  isDone(): Promise<boolean>;
}

export async function runReader(
  store: Store,
  runId: string,
  { cursor, liveOnly, historyOnly }: EventRequest,
): Promise<Reader> {
  const row = await store.run(runId);
  if (!row) throw unknownRun(runId);
  if (cursor && (!/^\d+$/.test(cursor) || Number(cursor) > row.seq)) {
    throw new RegraftError("invalid_request", `"${cursor}" is not a cursor of run ${runId}`);
  }
  let seq = cursor ? Number(cursor) : liveOnly ? row.seq : 0;
  // The stream of a run that is deleted must not pass for complete unless it is.
  let atEnd = seq === row.seq && hasEnded(row.status);
  return {
    cursor: () => String(seq),
    async next() {
      if (historyOnly && seq >= row.seq) return undefined;
      const events = (await store.journal(runId, seq))
        .flatMap((chunk) => eventsOf(runId, chunk))
        .filter((event) => event.seq > seq);
      seq += events.length;
      if (events.length > 0) atEnd = endings.has(events.at(-1)?.type);
      return events.length > 0 ? events.map((event) => ({ event, cursor: String(event.seq) })) : undefined;
    },
    async isDone() {
      const now = await store.run(runId);
      if (!now && !atEnd) throw unknownRun(runId);
      return !now || (historyOnly ?? false) || (now.seq === seq && hasEnded(now.status));
    },
  };
}

/** The store's cursors count chunks. A place inside one is `<the cursor before it>,<its own>,<events given>`. */
export async function feedReader(store: Store, { cursor = "", liveOnly, historyOnly }: EventRequest): Promise<Reader> {
  if (!/^[^,]*(,[^,]+,\d+)?$/.test(cursor))
    throw new RegraftError("invalid_request", `"${cursor}" is not a cursor of the stream over all runs`);
  const [start = "", inside, given] = cursor.split(",");
  // History ends where it ended when it was asked for, or a busy daemon's would never end.
  const end = historyOnly ? await store.feedEnd() : undefined;
  let pastEnd = false;
  let after = !cursor && liveOnly ? await store.feedEnd() : start;
  return {
    cursor: () => after,
    async next() {
      const chunks = pastEnd ? [] : await store.feed(after);
      if (chunks.length === 0) return undefined;
      return chunks.flatMap((chunk) => {
        const before = after;
        after = chunk.cursor;
        pastEnd ||= after === end;
        const events = eventsOf(chunk.runId, chunk);
        const placed = events.map((event, index) => ({
          event,
          cursor: index === events.length - 1 ? after : `${before},${after},${index + 1}`,
        }));
        return chunk.cursor === inside ? placed.slice(Number(given)) : placed;
      });
    },
    isDone: () => Promise.resolve(historyOnly ?? false),
  };
}

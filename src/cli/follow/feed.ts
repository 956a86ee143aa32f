import type { Event } from "../../gen/regraft/v1/event_pb.ts";
import type { Session } from "../session.ts";

export interface EventQuery {
  /** Empty for all runs. */
  readonly runId: string;
  readonly types: readonly string[];
  /** Moves on with each event, so that a later read goes on from there. */
  cursor: string;
}

export type EventSink = (event: Event) => void | Promise<void>;

/** Hands over each event once and in order, however often the link is replaced. */
export function readEvents(
  session: Session,
  query: EventQuery,
  sink: EventSink,
  { historyOnly = false, signal = session.io.stopping, onReopen = (): void => {} } = {},
): Promise<void> {
  let opened = 0;
  return session.call(async (client) => {
    if (opened++ > 0) onReopen();
    const request = { runId: query.runId, types: [...query.types], cursor: query.cursor, historyOnly };
    for await (const { event, cursor } of client.events.streamEvents(request, { signal })) {
      if (event) await sink(event);
      if (cursor) query.cursor = cursor;
    }
  });
}

/** A run's events, read in the background. */
export interface Feed {
  /** Resolves when the run is next worth a look. Throws what broke the stream, if anything did. */
  nextTurn(): Promise<void>;
  /** Hands over what is left of the history, and ends. */
  drain(): Promise<void>;
  stop(): void;
}

/** The events after which a run may have stopped, or may have something to ask. */
const turning = ["workflow.paused", "interrupt.requested", "interrupt.resolved", "step.waiting"];

/** `types` are those that `sink` needs; empty means all. */
export function openFeed(session: Session, runId: string, types: readonly string[], sink: EventSink): Feed {
  const query = { runId, types: types.length > 0 ? [...new Set([...types, ...turning])] : [], cursor: "" };
  const stop = new AbortController();
  let turn: (() => void) | undefined;
  let reading: Promise<void> | undefined;
  let broken: { error: unknown } | undefined;

  async function read(): Promise<void> {
    const take: EventSink = async (event) => {
      await sink(event);
      if (turning.includes(event.type)) turn?.();
    };
    try {
      await readEvents(session, query, take, { signal: stop.signal, onReopen: () => turn?.() });
    } catch (error) {
      if (!stop.signal.aborted) broken = { error };
    }
    reading = undefined;
    turn?.();
  }

  return {
    nextTurn() {
      if (broken) throw broken.error;
      // The stream ends with the run, which somebody may resume before it is seen to have ended.
      reading ??= read();
      return new Promise((resolve) => (turn = resolve));
    },
    async drain() {
      stop.abort();
      await reading;
      await readEvents(session, query, sink, { historyOnly: true });
    },
    stop: () => stop.abort(),
  };
}

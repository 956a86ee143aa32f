import type { Event } from "../../gen/regraft/v1/event_pb.ts";
import { printEvent } from "../format/event.ts";
import { oneLine } from "../format/text.ts";
import type { Session } from "../session.ts";
import type { EventSink } from "./feed.ts";
import { createNarrator, narratedTypes } from "./narrator.ts";
import { createProgress } from "./progress.ts";

/** How a run is shown while a command waits for it. */
export interface View {
  /** The event types that it needs; empty means all. */
  readonly types: readonly string[];
  /** True when it draws on a terminal. */
  readonly live: boolean;
  readonly show: EventSink;
  /** Leaves the terminal to `task`, and then catches up. */
  suspend<T>(task: () => Promise<T>): Promise<T>;
  close(): void;
}

const frameInterval = 100;

function lineView(types: readonly string[], show: EventSink): View {
  return { types, live: false, show, suspend: (task) => task(), close() {} };
}

function liveView({ io }: Session, since: number): View {
  const progress = createProgress();
  const narrate = createNarrator(io, since);
  let held = false;
  const timer = setInterval(() => held || io.footer(progress.frame(Date.now())), frameInterval);
  const backlog: Event[] = [];

  const show = (event: Event): void => {
    if (held) return void backlog.push(event);
    narrate(event);
    const line = progress.add(event);
    if (line) io.note(oneLine(line.text), line.color);
  };
  return {
    types: [],
    live: true,
    show,
    async suspend(task) {
      io.footer([]);
      held = true;
      try {
        return await task();
      } finally {
        held = false;
        for (const event of backlog.splice(0)) show(event);
      }
    },
    close() {
      clearInterval(timer);
      io.footer([]);
    },
  };
}

export function canDraw({ io, json }: Session): boolean {
  return !json && io.terminal.stderr && io.env.TERM !== "dumb";
}

/** Progress on a terminal, and elsewhere a line for each notable event from the time `since` on. */
export function progressView(session: Session, since: number): View {
  return canDraw(session) ? liveView(session, since) : lineView(narratedTypes, createNarrator(session.io, since));
}

/** Every event on stdout, one a line. */
export function eventView(session: Session): View {
  return lineView([], (event) => printEvent(session, event));
}

import type { Event } from "../gen/regraft/v1/event_pb.ts";
import type { Run } from "../kernel/state/run.ts";
import type { TraceContext } from "../model/trace-context.ts";

/** One attempt at a node, however often it is dispatched, or a run from its start or a resume to its next end. */
export interface Stretch {
  /** 0 for the run. */
  readonly node: number;
  readonly attempt: number;
  readonly startedAt: number;
  /** The attempt of its container, or the run. */
  readonly parent: Stretch | undefined;
  /** The place of the call that started the run. */
  readonly caller: TraceContext | undefined;
}

export interface Ending {
  readonly at: number;
  readonly outcome: "completed" | "failed" | "cancelled" | "skipped";
  readonly problem?: { readonly code: string; readonly message: string } | undefined;
}

/** Hears of what is on disk, on the path of every commit: it must be quick, and must not throw. */
export interface Observer {
  /** Large payloads are only references, and the run may be ahead of the event. */
  event?(run: Run, event: Event): void;
  /** Also for a stretch that began in an earlier process. */
  ended(run: Run, stretch: Stretch, ending: Ending): void;
  wrote?(milliseconds: number, succeeded: boolean): void;
  /** What an attempt passes on to the services that it calls, in place of the caller's own. */
  placeOf?(run: Run, stretch: Stretch): TraceContext;
}

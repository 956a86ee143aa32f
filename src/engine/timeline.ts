import type { Entry } from "../gen/regraft/journal/v1/journal_pb.ts";
import type { Event } from "../gen/regraft/v1/event_pb.ts";
import type { Run } from "../kernel/state/run.ts";
import type { TraceContext } from "../model/trace-context.ts";
import type { Ending, Observer, Stretch } from "./observer.ts";

function endingOf({ payload }: Event, at: number): Ending | undefined {
  switch (payload.case) {
    case "stepCompleted":
    case "workflowCompleted":
      return { at, outcome: "completed" };
    case "stepSkipped":
      return { at, outcome: "skipped" };
    case "stepCancelled":
    case "workflowCancelled":
      return { at, outcome: "cancelled", problem: { code: "cancelled", message: payload.value.message } };
    case "stepFailed":
    case "stepRetrying":
    case "stepRecoveryStarted":
    case "workflowFailed":
      return { at, outcome: "failed", problem: payload.value.error };
    default:
      return undefined;
  }
}

/** The stretches of one run that have not ended. It follows from the journal, so a restart loses none. */
export class Timeline {
  readonly #open = new Map<number, Stretch>();
  #caller: TraceContext | undefined;

  /** Takes entries that are on disk and folded into `run`. History is taken with no observers. */
  take(run: Run, entries: readonly Entry[], observers: readonly Observer[]): void {
    for (const { at, events, inherited } of entries) {
      if (inherited) continue;
      for (const event of events) {
        for (const observer of observers) observer.event?.(run, event);
        const stretch = this.#open.get(event.node);
        const ending = stretch && endingOf(event, at);
        if (ending) {
          this.#open.delete(event.node);
          for (const observer of observers) observer.ended(run, stretch, ending);
        } else if (!stretch) this.#begin(run, event, at);
      }
    }
  }

  /** The place in a trace that a node's attempt passes on. */
  placeOf(run: Run, node: number, observers: readonly Observer[]): TraceContext | undefined {
    const stretch = this.#open.get(node);
    for (const observer of observers) if (stretch && observer.placeOf) return observer.placeOf(run, stretch);
    return this.#caller;
  }

  #begin(run: Run, { payload, node }: Event, startedAt: number): void {
    if (payload.case === "workflowStarted" && payload.value.traceparent)
      this.#caller = { traceparent: payload.value.traceparent, tracestate: payload.value.tracestate };
    const caller = this.#caller;
    if (payload.case === "stepStarted") {
      const parent = this.#open.get(run.nodes[node - 1]?.scope.owner?.number ?? 0) ?? this.#open.get(0);
      this.#open.set(node, { node, attempt: payload.value.attempt, startedAt, parent, caller });
    } else if (payload.case === "workflowStarted" || payload.case === "workflowResumed") {
      this.#open.set(node, { node, attempt: 0, startedAt, parent: undefined, caller });
    }
  }
}

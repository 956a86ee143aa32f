import type { EngineParts } from "../engine/open.ts";
import type { Event } from "../gen/regraft/v1/event_pb.ts";
import type { Logger } from "../model/logger.ts";

/** The part of an OpenTelemetry span that Regraft uses. */
export interface Span {
  setStatus(status: { code: number; message?: string }): unknown;
  end(time?: number): void;
}

/** The part of an OpenTelemetry tracer that Regraft uses, so one from `@opentelemetry/api` fits as it is. */
export interface Tracer {
  startSpan(name: string, options: { startTime: number; attributes: Record<string, string | number> }): Span;
}

/** OpenTelemetry's `SpanStatusCode.ERROR`. */
const errorStatus = 2;

/** For an event that ends a run or an attempt, what went wrong, or "" if nothing did. */
function ending({ payload }: Event): string | undefined {
  switch (payload.case) {
    case "stepCompleted":
    case "stepSkipped":
    case "workflowCompleted":
      return "";
    case "stepLost":
    case "stepCancelled":
    case "workflowCancelled":
      return payload.value.message;
    case "stepFailed":
    case "stepRetrying":
    case "stepRecoveryStarted":
    case "workflowFailed":
      return payload.value.error?.message;
    default:
      return undefined;
  }
}

interface Tracing {
  readonly observe: NonNullable<EngineParts["observe"]>;
  /** Ends the spans that are open, since a span that never ends is never exported. */
  close(at: number): void;
}

/** A span for each run and each attempt that begins in this process. */
export function traceWith(tracer: Tracer, logger: Logger): Tracing {
  const spans = new Map<string, Span>();

  function trace(run: { id: string; workflow: string }, event: Event, at: number): void {
    const key = `${run.id}:${event.node}`;
    const { payload, stepId } = event;
    const attributes = { "regraft.run.id": run.id, "regraft.workflow": run.workflow };
    const open = spans.get(key);
    if (!open && (payload.case === "workflowStarted" || payload.case === "workflowResumed")) {
      spans.set(key, tracer.startSpan(`run ${run.workflow}`, { startTime: at, attributes }));
    } else if (!open && payload.case === "stepStarted") {
      const own = { ...attributes, "regraft.step": stepId, "regraft.attempt": payload.value.attempt };
      spans.set(key, tracer.startSpan(`step ${stepId}`, { startTime: at, attributes: own }));
    }
    const problem = ending(event);
    if (problem === undefined) return;
    spans.delete(key);
    if (problem) open?.setStatus({ code: errorStatus, message: problem });
    open?.end(at);
  }

  function guarded(work: () => void): void {
    try {
      work();
    } catch (error) {
      logger.warn({ err: error }, "the tracer failed");
    }
  }

  return {
    observe: (run, entries) =>
      guarded(() => {
        for (const { at, events, inherited } of entries)
          if (!inherited) for (const event of events) trace(run, event, at);
      }),
    close: (at) => guarded(() => [...spans.values()].toReversed().forEach((span) => span.end(at))),
  };
}

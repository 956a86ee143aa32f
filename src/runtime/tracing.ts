import type { Ending, Observer, Stretch } from "../engine/observer.ts";
import type { Run } from "../kernel/state/run.ts";
import { hashOf } from "../model/hash.ts";
import { isObject, type Json } from "../model/json.ts";
import type { Logger } from "../model/logger.ts";
import { type Attributes, nameAttempt, type Naming } from "./span-names.ts";

/** The part of an OpenTelemetry span that Regraft uses. */
export interface Span {
  setStatus(status: { code: number; message?: string }): unknown;
  end(time?: number): void;
}

/** The part of an OpenTelemetry tracer that Regraft uses, so one from `@opentelemetry/api` fits as it is. */
export interface Tracer {
  startSpan(name: string, options: { kind: number; startTime: number; attributes: Attributes }): Span;
}

/** Where a span belongs. Its ids follow from the journal, so every process that carries a run gives the same. */
export interface Place {
  readonly traceId: string;
  readonly spanId: string;
  readonly parentId: string | undefined;
  readonly tracestate: string;
}

export interface TracingOptions {
  /** The tracer that is to start the span of a place. It is used at once. */
  tracerFor(place: Place): Tracer;
  /** Whether a trace is recorded, given what its caller says. Only for a tracer that gives spans the ids of their places. */
  readonly samples?: (traceId: string, callerSamples: boolean | undefined) => boolean;
  /** Whether an error's message, which may quote a run's data, goes with its code. */
  readonly messages: boolean;
  readonly pluginConfig: Readonly<Record<string, Json>>;
  readonly logger: Logger;
}

/** OpenTelemetry's `SpanStatusCode` and `SpanKind`. */
const errorStatus = 2;
const kinds = { internal: 0, client: 2 };

/** The calls that the engine answers at once from memory, which would only be noise in a trace. */
const lookUps: ReadonlySet<string | undefined> = new Set(["tools", "snapshot"]);

const traceIdOf = (run: Run, { caller }: Stretch): string =>
  caller ? caller.traceparent.slice(3, 35) : run.id.slice("wf_".length).replaceAll("-", "");

const spanIdOf = (run: Run, { node, attempt, startedAt }: Stretch): string =>
  hashOf(`${run.id}:${node}:${attempt}:${startedAt}`).slice(0, 16);

/** A span for each run and each attempt. It is made as that ends, so a run that waits holds none in memory. */
export function traceWith(options: TracingOptions): Observer {
  const { samples, messages, pluginConfig, logger } = options;
  const models = isObject(pluginConfig["model"]) ? pluginConfig["model"] : {};

  function isRecorded(traceId: string, { caller }: Stretch): boolean {
    const callerSamples = caller && Number.parseInt(caller.traceparent.slice(-2), 16) % 2 === 1;
    return samples?.(traceId, callerSamples) ?? true;
  }

  function trace(run: Run, stretch: Stretch, { at, outcome, problem }: Ending): void {
    const node = run.nodes[stretch.node - 1];
    const traceId = traceIdOf(run, stretch);
    if (lookUps.has(node?.step.target.kind) || !isRecorded(traceId, stretch)) return;
    const { parent, caller, attempt, startedAt } = stretch;
    const { workflow } = run.origin;
    const { name, client, attributes }: Naming = node
      ? nameAttempt(node, outcome === "completed", models)
      : { name: `run ${workflow}`, attributes: {} };
    const spent = (node ?? run).account?.spent;
    Object.assign(attributes, {
      "regraft.run.id": run.id,
      "regraft.workflow": workflow,
      "regraft.step": node?.path,
      "regraft.attempt": node && attempt,
      "regraft.outcome": outcome,
      "regraft.usage.tokens": spent?.tokens || undefined,
      "regraft.usage.usd": spent?.usd || undefined,
      "error.type": problem?.code,
    });
    const parentId = parent ? spanIdOf(run, parent) : caller?.traceparent.slice(36, 52);
    const span = options
      .tracerFor({ traceId, spanId: spanIdOf(run, stretch), parentId, tracestate: caller?.tracestate ?? "" })
      .startSpan(name, { kind: client ? kinds.client : kinds.internal, startTime: startedAt, attributes });
    if (problem) span.setStatus({ code: errorStatus, message: messages ? problem.message : problem.code });
    span.end(at);
  }

  return {
    ended(run, stretch, ending) {
      try {
        trace(run, stretch, ending);
      } catch (error) {
        logger.warn({ err: error }, "the tracer failed");
      }
    },
    ...(samples && {
      placeOf(run, stretch) {
        const traceId = traceIdOf(run, stretch);
        const traceparent = `00-${traceId}-${spanIdOf(run, stretch)}-${isRecorded(traceId, stretch) ? "01" : "00"}`;
        return { traceparent, tracestate: stretch.caller?.tracestate ?? "" };
      },
    }),
  };
}

import { setTimeout as sleep } from "node:timers/promises";
import { createTraceState, ROOT_CONTEXT, trace, TraceFlags } from "@opentelemetry/api";
import { defaultResource, detectResources, envDetector, resourceFromAttributes } from "@opentelemetry/resources";
import {
  BatchSpanProcessor,
  SamplingDecision,
  type SpanExporter,
  TraceIdRatioBasedSampler,
  TracerProvider,
} from "@opentelemetry/sdk-trace";
import { installedVersion } from "../../model/installation.ts";
import type { Logger } from "../../model/logger.ts";
import type { Place, TracingOptions } from "../../runtime/tracing.ts";
import type { Export } from "./settings.ts";

export interface Collector extends Pick<TracingOptions, "tracerFor" | "samples"> {
  /** Sends what is left, if the collector takes it promptly. */
  close(): Promise<void>;
}

const closePatience = 2000;

/** Each of these reads the standard variables for headers, compression, timeout and certificates. */
const exporters = {
  "http/protobuf": () => import("@opentelemetry/exporter-trace-otlp-proto"),
  "http/json": () => import("@opentelemetry/exporter-trace-otlp-http"),
  grpc: () => import("@opentelemetry/exporter-trace-otlp-grpc"),
};

/** One line when exports begin to fail, and one when they work again. */
function reporting(exporter: SpanExporter, logger: Logger): SpanExporter {
  let failing = false;
  return {
    export: (spans, done) =>
      exporter.export(spans, (result) => {
        const { error } = result;
        if (error && !failing)
          logger.warn({ reason: error.message }, "the collector takes no traces, so they are dropped");
        if (!error && failing) logger.info({}, "the collector takes traces again");
        failing = error !== undefined;
        done(result);
      }),
    shutdown: () => exporter.shutdown(),
  };
}

export async function connectCollector(to: Export, env: NodeJS.ProcessEnv, logger: Logger): Promise<Collector> {
  const { OTLPTraceExporter } = await exporters[to.protocol]();
  const batching = (name: string): number | undefined => {
    const value = Number(env[`OTEL_BSP_${name}`]);
    return value > 0 ? value : undefined;
  };
  const processor = new BatchSpanProcessor({
    exporter: reporting(new OTLPTraceExporter({ url: to.url }), logger),
    // One commit can end thousands of attempts, which is more than the SDK's own queue holds.
    maxQueueSize: batching("MAX_QUEUE_SIZE") ?? 16_384,
    maxExportBatchSize: batching("MAX_EXPORT_BATCH_SIZE"),
    scheduledDelayMillis: batching("SCHEDULE_DELAY"),
    exportTimeoutMillis: batching("EXPORT_TIMEOUT"),
  });
  let next: Pick<Place, "traceId" | "spanId"> = { traceId: "", spanId: "" };
  const provider = new TracerProvider({
    resource: defaultResource()
      .merge(resourceFromAttributes({ "service.name": to.serviceName, "service.version": installedVersion() }))
      .merge(detectResources({ detectors: [envDetector] })),
    spanProcessors: [processor],
    spanLimits: { attributeValueLengthLimit: 1024 },
    idGenerator: { generateTraceId: () => next.traceId, generateSpanId: () => next.spanId },
  });
  const tracer = provider.getTracer("regraft", installedVersion());
  const byRatio = new TraceIdRatioBasedSampler(to.sample);

  return {
    samples: (traceId, callerSamples) =>
      (to.followsCaller ? callerSamples : undefined) ??
      byRatio.shouldSample(ROOT_CONTEXT, traceId).decision === SamplingDecision.RECORD_AND_SAMPLED,
    tracerFor(place) {
      next = place;
      const { traceId, parentId: spanId, tracestate } = place;
      const traceState = tracestate ? createTraceState(tracestate) : undefined;
      const parent = spanId
        ? trace.setSpanContext(ROOT_CONTEXT, { traceId, spanId, traceState, traceFlags: TraceFlags.SAMPLED })
        : ROOT_CONTEXT;
      return { startSpan: (name, options) => tracer.startSpan(name, options, parent) };
    },
    // A failure has been logged by now.
    close: () => Promise.race([provider.shutdown().catch(() => {}), sleep(closePatience, undefined, { ref: false })]),
  };
}

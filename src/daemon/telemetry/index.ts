import type { Logger } from "../../model/logger.ts";
import type { Observer, Runtime } from "../../runtime/runtime.ts";
import { traceWith } from "../../runtime/tracing.ts";
import type { Config } from "../config.ts";
import { createInstruments } from "./instruments.ts";
import { prepareReadings } from "./readings.ts";
import { measureRuns } from "./run-metrics.ts";
import { exportOf } from "./settings.ts";

/** A daemon's metrics and, if they have somewhere to go, its traces. */
export interface Telemetry {
  readonly observers: readonly Observer[];
  /** In Prometheus's text format. */
  metrics(runtime: Runtime): Promise<string>;
  close(): Promise<void>;
}

export async function openTelemetry(config: Config, env: NodeJS.ProcessEnv, logger: Logger): Promise<Telemetry> {
  const instruments = createInstruments();
  const observers = [measureRuns(instruments)];
  const read = prepareReadings(instruments);
  const to = exportOf(config.settings.tracing ?? {}, env);
  const collector = to && (await (await import("./otlp.ts")).connectCollector(to, env, logger));
  if (collector) {
    observers.push(traceWith({ ...collector, messages: false, pluginConfig: config.pluginConfig, logger }));
    logger.info({ collector: new URL(to.url).origin, protocol: to.protocol }, "exporting traces");
  }
  return {
    observers,
    async metrics(runtime) {
      await read(runtime);
      return instruments.text();
    },
    close: async () => collector?.close(),
  };
}

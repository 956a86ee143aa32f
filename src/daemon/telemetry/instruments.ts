import { createRequire } from "node:module";
import type * as Prometheus from "prom-client";

// The package's index takes about 70 ms to load, and these four parts of it 5.
const require = createRequire(import.meta.url);
const Registry: new () => Prometheus.Registry = require("prom-client/lib/registry");
const Counter: typeof Prometheus.Counter = require("prom-client/lib/counter");
const Gauge: typeof Prometheus.Gauge = require("prom-client/lib/gauge");
const Histogram: typeof Prometheus.Histogram = require("prom-client/lib/histogram");

/** Makes metrics that are exposed together. */
export interface Instruments {
  counter(name: string, help: string, ...labelNames: string[]): Prometheus.Counter;
  gauge(name: string, help: string, ...labelNames: string[]): Prometheus.Gauge;
  histogram(name: string, help: string, buckets: number[], ...labelNames: string[]): Prometheus.Histogram;
  /** All of them, in Prometheus's text format. */
  text(): Promise<string>;
}

export function createInstruments(): Instruments {
  const registry = new Registry();
  const registers = [registry];
  return {
    counter: (name, help, ...labelNames) => new Counter({ name, help, labelNames, registers }),
    gauge: (name, help, ...labelNames) => new Gauge({ name, help, labelNames, registers }),
    histogram: (name, help, buckets, ...labelNames) => new Histogram({ name, help, buckets, labelNames, registers }),
    text: () => registry.metrics(),
  };
}

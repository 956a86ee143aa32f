export type { Answer } from "../engine/engine.ts";
export { type Clock, createManualClock, type ManualClock } from "../model/clock.ts";
export { type ErrorCode, RegraftError } from "../model/errors.ts";
export type { InterruptView, RunSummary, RunView, StepDetail, StepView } from "../model/views.ts";
export { openSqliteStore } from "../store/sqlite/index.ts";
export type { Store } from "../store/store.ts";
export { createEngine, type EngineOptions } from "./create-engine.ts";
export type { EmbeddedEngine, StartOptions } from "./embedded.ts";
export type { Span, Tracer } from "./tracing.ts";

import type { Source } from "../catalog/catalog.ts";
import type { Event } from "../gen/regraft/v1/event_pb.ts";
import type { Actor } from "../model/actor.ts";
import type { GraphNodeView } from "../model/calls.ts";
import type { Json, JsonObject } from "../model/json.ts";
import type { TraceContext } from "../model/trace-context.ts";
import type {
  InterruptFilter,
  InterruptView,
  KeptLesson,
  RunFilter,
  RunSummary,
  RunView,
  StepDetail,
  StepView,
} from "../model/views.ts";
import type { Budget } from "../model/workflow.ts";

/** Drives runs. Whatever it answers is on disk. A refusal is a `RegraftError`, and changes nothing. */
export interface Engine {
  /** Answers once the run is on disk or, with `wait`, once it has ended. Aborting `signal` ends only the waiting. */
  start(request: StartRequest, actor: Actor, signal?: Abort): Promise<RunView>;
  get(runId: string): Promise<RunView>;
  /** Answers once the run has ended or, with `orAttention`, once it needs attention. */
  wait(runId: string, options?: { orAttention?: boolean; signal?: Abort | undefined }): Promise<RunView>;
  list(filter: RunFilter): Promise<RunSummary[]>;
  /** The nodes of the root scope ("") or of a container, in the order in which they joined it. */
  steps(runId: string, slice: Slice): Promise<{ readonly steps: StepView[]; readonly total: number }>;
  step(runId: string, path: string): Promise<StepDetail>;
  graph(of: { runId: string } | { workflow: string }, slice: Slice): Promise<GraphPage>;
  /** The JSON text of any value of the run, by the hash of that text. With no run, that of a definition. */
  readValue(runId: string, hash: string): Promise<Uint8Array>;

  cancel(runId: string, reason: string, actor: Actor): Promise<RunView>;
  pause(runId: string, actor: Actor): Promise<RunView>;
  resume(runId: string, options: { latest?: boolean; budget?: Budget | undefined }, actor: Actor): Promise<RunView>;
  fork(runId: string, options: { fromStep: string; latest?: boolean }, actor: Actor): Promise<RunView>;
  signal(runId: string, name: string, data: Json): Promise<void>;
  delete(runId: string): Promise<void>;
  mutate(runId: string, mutation: Mutation, actor: Actor): Promise<{ version: number; queued: boolean }>;

  interrupts(filter: InterruptFilter): Promise<InterruptView[]>;
  interrupt(id: string): Promise<InterruptView>;
  answer(id: string, answer: Answer, actor: Actor): Promise<InterruptView>;
  /** The open interrupts, and then each one again whenever it opens or changes, until `signal` aborts. */
  watchInterrupts(runId: string | undefined, signal: AbortSignal): AsyncIterable<InterruptView>;

  /**
   * History and then live events, a batch at a time, read only as fast as they are taken. Each payload has its `json`.
   * It ends quietly when `signal` aborts, and throws `unavailable` when the engine stops.
   */
  events(request: EventRequest, signal: AbortSignal): AsyncIterable<readonly CursorEvent[]>;
  /** Adds an event that belongs to no run to the stream over all runs. */
  announce(event: Event): Promise<void>;

  lessons(workflow?: string): Promise<KeptLesson[]>;
  forgetLessons(workflow: string, stepId?: string): Promise<number>;

  /** Takes up the unfinished runs in the store, and wakes each when its time comes. Without it, only runs that are asked about go on. */
  recover(): Promise<void>;
  /** How many runs are in memory. */
  residentRuns(): number;
  /** Starts nothing more, gives executing attempts `grace` milliseconds to end, and ends waits and streams with `unavailable`. */
  stop(grace: number): Promise<void>;
}

/** Registers what to do when the caller goes away. An `AbortSignal` costs too much to make for every call. */
export type Abort = (onAbort: () => void) => void;

export interface StartRequest {
  /** A workflow's id, or a definition to run once. */
  readonly workflow: string | Source;
  readonly input?: Json | undefined;
  readonly variables?: JsonObject | undefined;
  readonly labels?: Readonly<Record<string, string>> | undefined;
  readonly idempotencyKey?: string | undefined;
  readonly budget?: Budget | undefined;
  readonly wait?: boolean | undefined;
  /** What set the run off, if a trigger did. Its key is then its starter's own, and finds its run whatever the input. */
  readonly trigger?: Json | undefined;
  /** The caller's place in a trace, which the run keeps. */
  readonly trace?: TraceContext | undefined;
}

export interface Slice {
  /** A container's path, or "" for the root scope. */
  readonly path: string;
  readonly offset: number;
  readonly limit: number;
}

export interface GraphPage {
  readonly version: number;
  readonly nodes: readonly GraphNodeView[];
  readonly total: number;
}

export interface Mutation {
  /** A list of operations, as a mutation file has them. */
  readonly operations: Json;
  readonly expectedVersion?: number | undefined;
  /** A nested workflow's path. Default: the root scope. */
  readonly scope?: string | undefined;
}

export interface Answer {
  readonly approved: boolean;
  readonly feedback?: string | undefined;
  readonly data?: Json | undefined;
}

export interface EventRequest {
  /** Absent for all runs. */
  readonly runId?: string | undefined;
  /** Types such as `workflow.completed`, or families such as `step.*`. Empty means all. */
  readonly types?: readonly string[] | undefined;
  /** For one run it is the `seq` of the last event seen, as digits. */
  readonly cursor?: string | undefined;
  readonly historyOnly?: boolean | undefined;
  readonly liveOnly?: boolean | undefined;
}

export interface CursorEvent {
  /** The receiver's own copy. */
  readonly event: Event;
  readonly cursor: string;
}

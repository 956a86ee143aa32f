import type { JsonObject } from "../model/json.ts";
import type { Budget } from "../model/workflow.ts";
import type { Duration, LimitOptions, StepOptions } from "./options.ts";
import type { Scheduler, ToolContext } from "./plugin.ts";

/** What an edge's condition sees: `input`, and the results and writes of the nodes before the edge's end. */
export interface StateReader<State> {
  /** A copy of the value under a key, or undefined if nothing is there. A node's result is under its id. */
  get<Key extends keyof State & string>(key: Key): State[Key];
}

/** What a function node sees: `input`, and its ancestors' results and writes. */
export interface GraphState<State> extends StateReader<State> {
  /** Writes JSON for this node's descendants. It is recorded only if the node completes. */
  set<Key extends keyof State & string>(key: Key, value: State[Key]): void;
}

/** The fields of a workflow file, in camel case. */
export interface GraphOptions {
  /** A title for people. */
  readonly name?: string;
  /** The author's version. */
  readonly version?: string;
  /** What it does. */
  readonly description?: string;
  /** Anything else to keep with it. */
  readonly metadata?: JsonObject;
  /** What templates read as `vars`. A run may override them. */
  readonly variables?: JsonObject;
  /** A JSON Schema for the run's input. Its defaults apply. */
  readonly inputSchema?: object;
  /** A template for the run's output. Default: a map of the completed nodes that nothing depends on. */
  readonly output?: unknown;
  /** What a failed node does to the rest. Default: `cancel`. */
  readonly onFailure?: "cancel" | "continue" | "pause";
  /** When a change to the running graph takes effect. Default: `immediate`. */
  readonly applyMode?: "immediate" | "checkpoint";
  /** The limit on a whole run. Default: none. */
  readonly timeout?: Duration;
  /** The most that a run may spend. */
  readonly budget?: Budget;
}

/** The fields of a step that any node may have, in camel case. Text in them may hold templates. */
export interface FuncOptions extends StepOptions {
  /** A title for people. */
  readonly name?: string;
  /** Anything else to keep with it. */
  readonly metadata?: JsonObject;
  /** An expression; the node is skipped if it is false. */
  readonly when?: string;
  /** Which of its incoming edges must be live. Default: `any`. */
  readonly runIf?: "any" | "all" | "always";
  /** A JSON Schema. A result that does not fit fails the attempt. */
  readonly outputSchema?: object;
  /** True lets its descendants run although it failed. */
  readonly continueOnError?: boolean;
  /** True skips it, and lets its descendants run. */
  readonly disabled?: boolean;
  /** Higher goes first, with the `priority` scheduler. */
  readonly priority?: number;
  /** Shorter goes first, with the `shortest_job` scheduler. Default: 1s. */
  readonly estimate?: Duration;
  /** A limit on this node, across runs. */
  readonly limit?: LimitOptions;
}

/** The fields of a node that calls a tool, an agent or a workflow. */
export interface NodeOptions extends FuncOptions {
  /** JSON with templates. Default: the result of the node before it, or the run's input for the first. */
  readonly input?: unknown;
  /** A template that gives a list. The node runs once for each `item`. */
  readonly forEach?: unknown;
  /** The node runs once for each item that these nodes before it produced. */
  readonly itemsFrom?: readonly string[];
  /** The node runs again until the expression holds, and fails if it reaches `max` rounds first. */
  readonly repeat?: { readonly until: string; readonly max: number };
  /** How long to wait for a plugin that is away. Default: 1h. */
  readonly startTimeout?: Duration;
}

/** A graph being built. Each method changes it and returns it, and throws at once on a wrong argument. */
export interface Graph<State> {
  /** Adds a node that runs a function. Its result is what it returns, or else what it wrote under its own id. */
  func(id: string, run: (state: GraphState<State>, ctx: ToolContext) => unknown, options?: FuncOptions): Graph<State>;
  /** Adds a node that calls a tool. */
  tool(id: string, tool: string, options?: NodeOptions): Graph<State>;
  /** Adds a node that asks an agent. */
  agent(id: string, agent: string, options?: NodeOptions): Graph<State>;
  /** Adds a node that runs a registered workflow. */
  workflow(id: string, workflow: string, options?: NodeOptions): Graph<State>;
  /**
   * Makes `to` wait for `from`. An edge whose `when` is false is not taken, and a node with no edge taken is skipped.
   * `when` may be asked twice, so it should change nothing.
   */
  edge(from: string, to: string, when?: (state: StateReader<State>) => unknown): Graph<State>;
  /** Says where a run begins. Nodes that cannot be reached from there are left out. */
  start(...ids: string[]): Graph<State>;
  /** Chooses among ready nodes: `fifo` (the default), `priority`, `shortest_job`, a plugin's by name, or your own. */
  scheduler(scheduler: string | Scheduler): Graph<State>;
  /** Limits how many runs of the graph there are at once, or how fast they start. */
  limit(limit: LimitOptions): Graph<State>;
  /** How many nodes may execute at once. Default: 1. */
  maxParallel(count: number): Graph<State>;
}

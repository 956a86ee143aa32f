import type { Json, JsonObject } from "./json.ts";
import type { Expression, Schema, Template } from "./template.ts";
import type { Trigger } from "./trigger.ts";

/** What is stored of a workflow, as JSON under its hash, and kept by the runs that start with it. */
export interface Definition {
  readonly id: string;
  readonly shape: "steps" | "nodes" | "script" | "graph";
  readonly document: JsonObject;
  /** For a script or a graph, the code that its functions are in. */
  readonly code?: string;
}

/** A definition, compiled. Every front end gives one of these. Durations are milliseconds throughout. */
export interface Workflow {
  readonly id: string;
  readonly hash: string;
  readonly definition: Definition;
  readonly name: string;
  readonly version: string;
  readonly description: string;
  readonly variables: JsonObject;
  readonly inputSchema?: Schema;
  readonly maxParallel: number;
  /** `fifo`, `priority`, `shortest_job`, a plugin's, or `ownScheduler`. */
  readonly scheduler: string;
  readonly onFailure: "cancel" | "continue" | "pause";
  readonly applyMode: "immediate" | "checkpoint";
  readonly timeout?: number;
  readonly budget?: Budget;
  readonly limit?: Limit;
  readonly triggers: readonly Trigger[];
  readonly output?: Template;
  /** In the order that breaks ties between ready steps. Ids are unique, dependencies exist, and there is no cycle. */
  readonly steps: readonly Step[];
}

/** The `scheduler` of a graph that brings its own `select`. */
export const ownScheduler = "(own)";

/**
 * What a step calls. Files name a `tool`, an `agent` or a `workflow`. A node's `type` is `any` of the first two, and a
 * starter or a condition is a `pass`, whose output is its item. A `script` and a builder's `func` are in the workflow's
 * own code. The rest are the calls of a durable function.
 */
export interface Target {
  readonly kind: "tool" | "agent" | "workflow" | "any" | "pass" | "script" | "func" | CallKind;
  readonly name: string;
}

/**
 * `step` is inline code, and `graph` a list of steps; `snapshot`, `mutate` and `tools` are answered by the engine at
 * once. The engine itself makes the call of a durable `recovery` handler.
 */
export type CallKind =
  | "tool"
  | "agent"
  | "workflow"
  | "step"
  | "question"
  | "sleep"
  | "signal"
  | "snapshot"
  | "mutate"
  | "graph"
  | "recovery"
  | "tools";

export interface Step {
  readonly id: string;
  readonly name: string;
  readonly target: Target;
  readonly dependsOn: readonly Dependency[];
  readonly runIf: "any" | "all" | "always";
  readonly when?: Expression;
  readonly input?: Template;
  /** Renders to a map. For a `workflow` target it overrides that workflow's variables. */
  readonly config?: Template;
  readonly outputSchema?: Schema;
  /** Absent for the default, and Infinity for none. */
  readonly timeout?: number;
  readonly startTimeout: number;
  readonly retry?: RetryPolicy;
  readonly recovery?: RecoveryPolicy;
  /** True when `memory: workflow` is set on the step, its recovery policy or its workflow. */
  readonly remembers: boolean;
  /** The chain of approvals; empty for none. */
  readonly gates: readonly Gate[];
  /** An agent's `config.approve`, which `config` leaves out. */
  readonly approve?: readonly ApprovalRule[];
  readonly disabled: boolean;
  readonly continueOnError: boolean;
  readonly atMostOnce: boolean;
  readonly priority: number;
  readonly estimate: number;
  readonly forEach?: Template;
  /** Each is also in `dependsOn`. Empty means one item, the workflow's input. */
  readonly itemsFrom?: readonly string[];
  /** With `itemsFrom`: the output is the list of items, in which a returned list counts as many. */
  readonly flatten: boolean;
  /** For a condition: the branch that an item takes, given the rendered input. It may throw a `RegraftError`. */
  readonly branch?: (input: Json) => boolean;
  readonly repeat?: { readonly until: Expression; readonly max: number };
  readonly budget?: Budget;
  readonly limit?: Limit;
  /** The other steps that any of its templates or conditions read, its edges' too. Each must be an ancestor. */
  readonly references: readonly string[];
  /** True for a durable function's call. Nothing in it is a template, nor is anything laid over it. */
  readonly literal?: boolean;
  /** For one of a policy's `replacements`, the step that it was laid over, as the next choice will be. */
  readonly original?: Step | undefined;
  /** Its fields, as a file of the `steps` shape has them. */
  readonly source: JsonObject;
}

export interface Dependency {
  readonly step: string;
  readonly when?: Expression;
  /** Only the items that the dependency, a condition, sent down this branch come along the edge. */
  readonly branch?: boolean;
  /** True when a builder's predicate decides the edge. */
  readonly predicate?: boolean;
}

export interface RetryPolicy {
  readonly maxAttempts: number;
  readonly initialDelay: number;
  readonly maxDelay: number;
  readonly multiplier: number;
  /** False for a node's `retryDelay`, which is fixed. */
  readonly jitter: boolean;
}

export type Strategy = "retry" | "replace_node" | "fail_fast";

export interface RecoveryPolicy {
  /** Absent only with a handler. */
  readonly strategy?: Strategy;
  readonly maxRounds: number;
  readonly delay: number;
  /** Step fields to lay over the failed step's. `replacement_agent: x` is `{ agent_type: "x" }`. */
  readonly replacement?: JsonObject;
  /** All that it declares, `replacement` included. */
  readonly replacements: readonly Replacement[];
  /** True when it lists `replacements`, and so allows no others. */
  readonly closed: boolean;
  readonly handler?: string;
  /** A durable handler's `ctx.config`. */
  readonly config?: Template;
}

/** Step fields that a handler can choose by name. */
export type Replacement = { readonly name: string; readonly description: string; readonly with: JsonObject };

export interface Gate {
  readonly message: Template;
  readonly payload?: Template;
  readonly schema?: Schema;
  readonly approvers: readonly string[];
  readonly quorum: number;
  readonly rejectQuorum: number;
  readonly allowSelf: boolean;
  /** A tool step, with the id `notify`. */
  readonly notify?: Step;
  readonly timeout?: number;
  readonly onTimeout: "reject" | "approve" | "fail" | "escalate";
  readonly escalateTo: readonly string[];
  /** For a script's question, the answers to choose from. Empty means any. */
  readonly choices?: readonly string[];
}

/** A gate before the matching calls beneath an agent. In its templates and its condition, `input` is the call's. */
export interface ApprovalRule {
  /** A name, or a pattern such as `github.*`. */
  readonly tool: string;
  readonly when?: Expression;
  /** Its message is empty if the rule has none. */
  readonly gate: Gate;
  readonly source: JsonObject;
  /** True when nothing in it is a template. */
  readonly literal: boolean;
}

/** An absent field means no limit of that kind. */
export interface Budget {
  readonly tokens?: number;
  readonly usd?: number;
}

export interface Usage {
  readonly tokens: number;
  readonly usd: number;
}

/** A limit across runs, counted apart for each value of `key`. */
export interface Limit {
  readonly key?: Template;
  readonly concurrency?: number;
  readonly rate?: { readonly count: number; readonly per: number };
}

/** One edit of a running graph. A replacement's `dependsOn` is added to the edges that it takes over. */
export type Operation =
  | { readonly kind: "add_node"; readonly step: Step }
  | { readonly kind: "remove_node"; readonly id: string }
  | { readonly kind: "replace_node"; readonly id: string; readonly step: Step }
  | { readonly kind: "add_edge"; readonly to: string; readonly dependency: Dependency }
  | { readonly kind: "remove_edge"; readonly from: string; readonly to: string };

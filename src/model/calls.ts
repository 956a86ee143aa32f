import type { Json, JsonObject } from "./json.ts";
import type { InsertionRules } from "./template.ts";
import type { Budget, CallKind, Replacement, Usage } from "./workflow.ts";

/** Why an attempt, a step or a run failed. */
export interface Fault {
  /** From the error catalogue, or the plugin's own. */
  readonly code: string;
  readonly message: string;
  readonly stack?: string;
  readonly permanent?: boolean;
  readonly retryAfterMs?: number;
  /** True when the call may have taken effect all the same. It is not journalled. */
  readonly outcomeUnknown?: boolean;
  /** What the call had produced before it failed. */
  readonly output?: Json;
  /** The path of the step where it began. */
  readonly stepId?: string;
}

/** What a failure taught. `input` and `output` are the start of their JSON text. */
export interface Lesson {
  readonly stepId: string;
  readonly tried: string;
  readonly code: string;
  readonly pattern: string;
  readonly message: string;
  readonly input: string;
  readonly output: string;
  readonly count: number;
}

export type OfferKind = "tool" | "agent" | "scheduler" | "recovery";

/** One thing that a plugin offers. */
export interface Offer {
  readonly kind: OfferKind;
  readonly name: string;
  readonly description: string;
  /** The version of the plugin that it is in. */
  readonly code: string;
  /** True for an agent, and for a tool or a recovery handler with `durable: true`. */
  readonly durable: boolean;
  /** True for a remote tool while no worker that offers it is connected. It is known, and its steps wait. */
  readonly away?: boolean;
  readonly templates?: InsertionRules;
  readonly inputSchema?: Json;
  readonly outputSchema?: Json;
  /** For a profile: it is the agent `name` of `code`, with `config` laid under the step's. */
  readonly preset?: { readonly name: string; readonly config: JsonObject };
}

/** How an attempt ended. Secrets are masked in it already. */
export type Outcome =
  /** `output` is JSON text within the limits. `writes` are a builder function's. */
  | { readonly kind: "completed"; readonly output: string; readonly writes?: JsonObject }
  | { readonly kind: "failed"; readonly fault: Fault }
  /**
   * Its result is unknown. `crashed` is true when its process died and it may be to blame, and `unsent` when it is sure
   * not to have begun.
   */
  | { readonly kind: "lost"; readonly crashed: boolean; readonly message: string; readonly unsent?: boolean }
  /** A replayed function did not make the calls that were recorded. */
  | { readonly kind: "diverged"; readonly message: string };

/**
 * A call that a durable function makes. Nothing in it is ever rendered. Its input is, by kind: `sleep`, milliseconds;
 * `question`, `{ prompt, choices }`; `mutate`, a list of operations; `graph`, a list of steps;
 * `signal`, `snapshot` and `tools`, null.
 */
export interface CallSpec {
  readonly kind: CallKind;
  /** The tool, agent, workflow, signal or inline step; otherwise the kind again. */
  readonly name: string;
  readonly label?: string;
  readonly phase?: string;
  /** Step fields as a file spells them: `retry_policy`, `timeout`, `interrupt`, `config` and so on. */
  readonly options?: JsonObject;
  /** Where secrets go in the input, which has "[secret]" in those places. */
  readonly secrets?: readonly SecretPlace[];
}

export interface SecretPlace {
  readonly path: readonly (string | number)[];
  readonly name: string;
  /** Text to put before the value, such as "Bearer ". */
  readonly prefix?: string;
}

export type RemarkType = "phase" | "log" | "feedback" | "finding" | "warning";

/** What a durable function tells the engine. A `key` is the same on replay, and one that is known changes nothing. */
export type FunctionMessage =
  | { readonly type: "call"; readonly key: string; readonly call: CallSpec; readonly input: Json }
  | {
      readonly type: RemarkType;
      readonly key: string;
      readonly message: string;
      readonly kind?: string;
      readonly phase?: string;
      readonly data?: Json;
    }
  | { readonly type: "spend"; readonly key: string; readonly usage: Usage }
  /** It has taken this many results in all, and can do nothing until the next. The engine may then abort it. */
  | { readonly type: "idle"; readonly delivered: number };

/** The tightest budget around a function. */
export interface BudgetState {
  readonly total: Budget;
  readonly spent: Usage;
}

/** The result of a call, as its function receives it: the same the first time and on every replay. */
export interface Delivery {
  readonly key: string;
  /** When the call ended. */
  readonly at: number;
  /** Null if there is a fault. */
  readonly output: Json;
  readonly fault?: Fault;
  readonly usage?: Usage;
  /** Where an isolated agent worked. */
  readonly worktree?: { readonly path: string; readonly branch: string };
  readonly budget: BudgetState;
}

/** What a durable function needs to run from the top. Both lists are empty the first time. */
export interface History {
  /** Seeds `random()` and `uuid()`. */
  readonly seed: string;
  /** What `now()` gives before the first delivery. */
  readonly startedAt: number;
  readonly budget: BudgetState;
  /** The recorded calls, finished or not. Each must be claimed before a new call is sent. */
  readonly calls: readonly { readonly key: string; readonly label: string }[];
  /** In journal order. Later ones follow one by one. */
  readonly deliveries: readonly Delivery[];
  /** The keys of recorded calls that this code need not claim, because other code made them (`resume --latest`). */
  readonly optional: readonly string[];
}

/** A request to set aside a call's worst case. */
export interface Reservation {
  readonly most: Usage;
  /** With less left than `most`, the call makes do with as little as this. Default: `most`. */
  readonly least?: Usage;
  /** True when the price is unknown, so that a dollar budget must refuse it. */
  readonly unpriced?: boolean;
}

/** A node of a graph, as `ctx.graph.snapshot()`, recovery handlers and `GetGraph` give it. */
export type GraphNodeView = {
  readonly id: string;
  readonly name: string;
  readonly kind: string;
  readonly target: string;
  /** Empty in a workflow's graph. */
  readonly status: string;
  readonly skipReason: string;
  readonly dependsOn: { step: string; when: string }[];
  readonly gated: boolean;
  readonly when: string;
};

export type GraphSnapshot = { readonly version: number; readonly nodes: GraphNodeView[] };

/** A step that a scheduler may pick. */
export type ReadyStep = { readonly id: string; readonly priority: number; readonly estimateMs: number };

/** What a recovery handler decides from. */
export interface RecoveryCase {
  readonly runId: string;
  readonly stepId: string;
  /** The failed step's fields. */
  readonly step: JsonObject;
  readonly input: Json;
  readonly error: Fault;
  readonly round: number;
  readonly lessons: readonly Lesson[];
  /** Those that the policy declares. A lone `replacement` or `replacement_agent` has the name "replacement". */
  readonly replacements: readonly Replacement[];
  readonly graph: GraphSnapshot;
}

/**
 * A question for user code that changes nothing. A scheduler answers with a step's id; a recovery handler with
 * `{ strategy, reason?, delay?, replacement?, replacement_agent? }`; `edges` with the ids in `from` whose predicate
 * into the node `name` is false.
 */
export type Consultation = { readonly code: string; readonly name: string } & (
  | { readonly kind: "scheduler"; readonly ready: readonly ReadyStep[] }
  | { readonly kind: "recovery"; readonly failure: RecoveryCase }
  | { readonly kind: "edges"; readonly from: readonly string[]; readonly state: JsonObject }
);

import type { GraphSnapshot } from "../model/calls.ts";
import type { Json, JsonObject } from "../model/json.ts";
import type { Budget, Usage } from "../model/workflow.ts";
import type { Duration, InterruptOptions, StepOptions } from "./options.ts";
import type { DataOf, LogLevel, ToolContext } from "./plugin.ts";

export type * from "./options.ts";

export interface CallOptions extends StepOptions {
  /** What people see the call as, in events and in the graph. */
  readonly label?: string;
}

/** Holds an agent's calls of one tool for a person, who is shown the exact arguments. */
export interface ApprovalRule extends InterruptOptions {
  /** The tool whose calls are held. */
  readonly tool: string;
  /** An expression that picks the calls to hold. Default: all of them. */
  readonly when?: string;
}

/** Those that are not a call's own reach the agent in its `config`, in snake case. */
export interface AgentOptions extends CallOptions {
  /** The phase that the call belongs to. Default: the current one. */
  readonly phase?: string;
  /** The agent to call. Default: `profile`, or else `llm`. */
  readonly agentType?: string;
  /** The profile to call, from `plugins/<name>.agent.yaml`. */
  readonly profile?: string;
  /** The model, in place of the agent's own. */
  readonly model?: string;
  /** The model's provider. */
  readonly provider?: string;
  /** The tools that the agent may call. */
  readonly allowedTools?: readonly string[];
  /** The tool calls that a person must approve. */
  readonly approve?: readonly ApprovalRule[];
  /** The most turns that the model may take. */
  readonly maxSteps?: number;
  /** The most that the agent may spend, in dollars. */
  readonly maxCostUsd?: number;
  /** The folder that the agent's tools work in. With `isolation`, they work in its counterpart in the worktree. */
  readonly cwd?: string;
  /** `worktree` has the agent work in a git worktree of its own, on a new branch from the latest commit. */
  readonly isolation?: "worktree";
  /** When that worktree is removed. Its changes are then committed, and its branch stays. Default: `preserve`. */
  readonly cleanupPolicy?: "preserve" | "destroy_on_success" | "destroy_on_completion";
}

/** Where an isolated agent worked. */
export interface Worktree {
  /** The absolute path of its folder, which is gone if the clean-up policy has removed it. */
  readonly path: string;
  /** Its branch. */
  readonly branch: string;
}

export interface AgentResult<Data = null, Output = string> {
  /** The agent's answer. With a `schema`, it is JSON text. */
  readonly output: Output;
  /** The answer, parsed and checked against the `schema`; null without one. */
  readonly data: Data;
  /** What the agent spent, its own calls included. */
  readonly usage: Usage;
  /** With `isolation`, where it worked. */
  readonly worktree?: Worktree;
}

/** Who answers a question, and by when. */
export interface QuestionOptions extends Pick<
  InterruptOptions,
  "approvers" | "allowSelf" | "notify" | "timeout" | "escalateTo"
> {
  /** What happens when the time is up. Default: `reject`. */
  readonly onTimeout?: "reject" | "fail" | "escalate";
}

/** What a failed call throws. */
export interface CallError extends Error {
  /** Such as `timeout`, `rejected`, `budget_exceeded`, or the tool's own. */
  readonly code: string;
  /** What the call had produced before it failed, or null. */
  readonly output: Json;
  /** For an agent with `isolation`, where it worked. */
  readonly worktree?: Worktree;
}

declare const secretBrand: unique symbol;

/** Stands for a secret in a call's input. The engine puts the value there as the call starts, and never stores it. */
export interface SecretRef {
  readonly [secretBrand]: true;
}

/** The tightest budget around a function, as of the latest result that the calling branch has had. */
export interface BudgetView {
  /** The limits. An absent one means no limit. */
  readonly total: Budget;
  /** What has been charged. */
  readonly spent: Usage;
  /** What is left: never below 0, and `Infinity` where there is no limit. */
  readonly remaining: Usage;
  /** Charges spending that the engine cannot see, once however often it is replayed. A number is tokens. */
  readonly spend: (amount: number | Partial<Usage>) => void;
}

/** A tool that can be called, in the form that a model needs. */
export interface ToolDescription {
  /** What `ctx.tool` knows it by. */
  readonly name: string;
  /** What it does. */
  readonly description: string;
  /** The JSON Schema of its input, if it has one. */
  readonly inputSchema?: Json;
  /** True for an agent that the caller's list names; call it with `ctx.agent`. */
  readonly agent?: true;
}

/** The graph that the function is a step of. */
export interface GraphCalls {
  /** Its nodes and edges, and its version. */
  readonly snapshot: () => Promise<GraphSnapshot>;
  /**
   * Applies operations, spelt as in a mutation file, as a whole or not at all. `queued` is true when the workflow's
   * `apply_mode` puts the change off until the next step ends.
   */
  readonly mutate: (operations: readonly JsonObject[]) => Promise<{ version: number; queued: boolean }>;
  /**
   * Runs steps, spelt as in a workflow file, as a graph inside this function. A step comes after those that it depends
   * on. Gives the outputs of the steps that nothing depends on, by id. If any is unsound, none runs: `invalid_workflow`.
   */
  readonly run: (steps: readonly JsonObject[], options?: CallOptions) => Promise<JsonObject>;
}

/** One stage of a pipeline. For the first, `previous` is the item. */
export type Stage<Previous, Item, Result> = (previous: Previous, item: Item, index: number) => Result;

type After<Previous, Item, Result> = Stage<Awaited<Previous>, Item, Result>;
type Results<Result> = Promise<(Awaited<Result> | null)[]>;

export interface Pipeline {
  <I, A>(items: readonly I[], a: Stage<I, I, A>): Results<A>;
  <I, A, B>(items: readonly I[], a: Stage<I, I, A>, b: After<A, I, B>): Results<B>;
  <I, A, B, C>(items: readonly I[], a: Stage<I, I, A>, b: After<A, I, B>, c: After<B, I, C>): Results<C>;
  <I, A, B, C, D>(
    items: readonly I[],
    a: Stage<I, I, A>,
    b: After<A, I, B>,
    c: After<B, I, C>,
    d: After<C, I, D>,
  ): Results<D>;
  <I>(items: readonly I[], ...stages: Stage<never, I, unknown>[]): Results<unknown>;
}

export interface AgentCall {
  /** Asks an agent for JSON. An answer that does not fit `schema` fails with `invalid_output`. */
  <const Schema extends object>(
    prompt: Json | object,
    options: AgentOptions & {
      /** A JSON Schema, or a Standard Schema such as Zod's. The type of `data` is inferred from it. */
      readonly schema: Schema;
    },
  ): Promise<AgentResult<DataOf<Schema>>>;
  /** Asks an agent. Give `Output` for one that answers with something other than text. */
  <Output = string>(prompt: Json | object, options?: AgentOptions): Promise<AgentResult<null, Output>>;
}

/**
 * What a script or an agent can do. Each call is recorded: after a restart the function runs again from the top, and
 * gets the recorded results in place of new ones. A call that fails throws a `CallError`. Members may be destructured.
 */
export interface DurableCalls {
  /** Asks an agent, `llm` by default. */
  readonly agent: AgentCall;
  /** Calls a tool with JSON, in which a `SecretRef` may stand for text. `Output` is taken on trust. */
  readonly tool: <Output = Json>(name: string, input?: unknown, options?: CallOptions) => Promise<Output>;
  /**
   * Runs inline code as a tool, and records the JSON that it returns. Replay skips the code, so nothing else that it
   * does to the function's variables survives. It gets a tool's context, and may not use this one.
   */
  readonly step: <Output>(
    name: string,
    run: (ctx: ToolContext) => Output,
    options?: CallOptions,
  ) => Promise<Awaited<Output>>;
  /** Runs a registered workflow inside this run and its budget, and gives its output. */
  readonly workflow: <Output = Json>(name: string, args?: unknown, options?: CallOptions) => Promise<Output>;
  /**
   * Runs the functions at once, and gives their results in order. One that fails gives null and a warning event, but
   * cancellation and a spent budget are thrown.
   */
  readonly parallel: <const Thunks extends readonly (() => unknown)[]>(
    thunks: Thunks,
  ) => Promise<{ -readonly [Index in keyof Thunks]: Awaited<ReturnType<Thunks[Index]>> | null }>;
  /** Takes each item through the stages without waiting for the other items. Failures are as in `parallel`. */
  readonly pipeline: Pipeline;
  /** Waits for a person's answer, which is one of `choices` if there are any. A refusal fails with `rejected`. */
  readonly question: <const Choice extends string = string>(
    prompt: string,
    choices?: readonly Choice[],
    options?: QuestionOptions,
  ) => Promise<Choice>;
  /** Waits, across restarts, without holding a slot. */
  readonly sleep: (duration: Duration) => Promise<void>;
  /** Waits for a signal with this name, and gives its data. One sent earlier counts, and each is used once. */
  readonly waitFor: <Data = Json>(signal: string) => Promise<Data>;
  /** Starts a phase, which later calls and remarks belong to. Inside `parallel` or `pipeline` it holds for that branch. */
  readonly phase: (title: string) => void;
  /** Emits `workflow.log`, once however often it is replayed. */
  readonly log: (message: string, level?: LogLevel) => void;
  /** Emits `workflow.finding` or `workflow.warning` for those kinds, and `workflow.feedback` for any other. */
  readonly feedback: (kind: string, message: string, data?: unknown) => void;
  /** Reads and changes the run's graph. */
  readonly graph: GraphCalls;
  /** What may be spent, and what has been. */
  readonly budget: BudgetView;
  /** The tools that can be called. */
  readonly tools: () => Promise<ToolDescription[]>;
  /** When the calling branch's latest result was recorded, in milliseconds since 1970. It moves only with results. */
  readonly now: () => number;
  /** A number from 0 up to 1, the same on replay. It is not for keys or passwords. */
  readonly random: () => number;
  /** A version 4 UUID, the same on replay. */
  readonly uuid: () => string;
  /** Refers to a secret, to be put after `prefix` (such as `"Bearer "`). It cannot be turned into text. */
  readonly secretRef: (name: string, options?: { readonly prefix?: string }) => SecretRef;
}

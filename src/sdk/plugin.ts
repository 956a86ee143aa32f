import type { Lesson, ReadyStep, RecoveryCase, Reservation } from "../model/calls.ts";
import type { Json, JsonObject, ValueLimits } from "../model/json.ts";
import type { InsertionRules } from "../model/template.ts";
import type { TraceContext } from "../model/trace-context.ts";
import type { Strategy, Usage } from "../model/workflow.ts";
import type { DurableCalls } from "./durable.ts";
import type { Accepted } from "./schema-types.ts";

/** The part of [Standard Schema](https://standardschema.dev) that Regraft uses. Zod, Valibot and ArkType have it. */
export interface StandardSchema<Output = unknown> {
  readonly "~standard": {
    readonly validate: (value: unknown) => StandardResult<Output> | Promise<StandardResult<Output>>;
    readonly types?: { readonly output: Output } | undefined;
    readonly jsonSchema?: Readonly<Record<"input" | "output", (options: { target: string }) => object>> | undefined;
  };
}

type StandardResult<Output> =
  | { readonly value: Output; readonly issues?: undefined }
  | { readonly issues: readonly StandardIssue[] };

interface StandardIssue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
}

/** What `run` receives, given its `input` schema. Where that is `unknown`, give the parameter a type yourself. */
export type InputOf<Schema> =
  Schema extends StandardSchema<infer Output> ? Output : Accepted<Schema, { readonly default: unknown }>;

/** An agent's `data`, given its `schema`. A JSON Schema's defaults are not applied to it. */
export type DataOf<Schema> = Schema extends StandardSchema<infer Output> ? Output : Accepted<Schema, never>;

export type LogLevel = "debug" | "info" | "warn" | "error";

export interface SpawnOptions {
  /** Where it runs, relative to `ctx.cwd`, which is the default. */
  readonly cwd?: string | undefined;
  /** Laid over the daemon's environment, which comes without `REGRAFT_*`, `CREDENTIALS_DIRECTORY` and model keys. */
  readonly env?: Readonly<Record<string, string>> | undefined;
  /** What it reads on its standard input. Default: nothing. */
  readonly stdin?: string | undefined;
}

export interface SpawnResult {
  /** All of its standard output, as UTF-8. */
  readonly stdout: string;
  /** All of its standard error, as UTF-8. */
  readonly stderr: string;
  /** Null when a signal ended it. */
  readonly exitCode: number | null;
  /** The signal that ended it, such as `SIGTERM`, or null. */
  readonly signal: string | null;
}

/** What one attempt at a tool is given. Its members may be destructured. */
export interface ToolContext {
  /** The run that the step is in. */
  readonly runId: string;
  /** The step's path, such as `review[3]/fetch`. */
  readonly stepId: string;
  /** Counts from 1, and rises with each retry. */
  readonly attempt: number;
  /** The same across retries, crashes and resume. Give it to a service that must not act twice. */
  readonly idempotencyKey: string;
  /** The W3C headers to send to a service that it calls. Absent when the run is in no trace. */
  readonly trace?: TraceContext | undefined;
  /** Aborts on a timeout or a cancellation. A call that goes on regardless has its process killed. */
  readonly signal: AbortSignal;
  /** The step's `config`, rendered. The plugin's own settings go to `setup`. */
  readonly config: JsonObject;
  /** What earlier failures of this step, and of the steps that it replaces, taught. */
  readonly lessons: readonly Lesson[];
  /** The absolute path of the project folder. */
  readonly workDir: string;
  /** The absolute path of the folder to work in: the `cwd` of the nearest agent that has one, or else `workDir`. */
  readonly cwd: string;
  /** True for an agent and for every call beneath one, whose input a model may have chosen. */
  readonly underAgent: boolean;
  /** How large and how deep one input or output may be. */
  readonly limits: ValueLimits;
  /** Adds a line to this attempt's log. The level defaults to `info`. */
  readonly log: (message: string, level?: LogLevel) => void;
  /** Tells those who watch the run how far the call has got. */
  readonly progress: (message: string, data?: Json) => void;
  /** Adds to a text that those who watch the run see grow. It is sent as progress, in pieces, and is not kept. */
  readonly stream: (text: string) => void;
  /** Awaits the call's turn at something shared, which `what` names. The wait counts against no step's `timeout`. */
  readonly queue: <T>(what: string, wait: PromiseLike<T>) => Promise<T>;
  /** The value of a secret, which is masked in all that the call says from then on. Rejects with `unknown_secret`. */
  readonly secret: (name: string) => Promise<string>;
  /**
   * Runs a program, with no shell, and resolves when it ends, whatever its exit code. It and all that it starts are
   * ended with the call. Rejects if it cannot start, or with `too_large` if it prints more than `limits.valueBytes`.
   */
  readonly spawn: (command: readonly string[], options?: SpawnOptions) => Promise<SpawnResult>;
  /**
   * Sets aside the call's worst case in the budgets around it, and resolves with what was granted. It is all charged
   * unless `usage` follows. Rejects with `budget_exceeded` or `unpriced`.
   */
  readonly reserve: (reservation: Reservation) => Promise<Usage>;
  /** Charges what the call really spent, and releases its reservation. An absent field is 0. */
  readonly usage: (spent: Partial<Usage>) => void;
}

/** What an agent, or a tool with `durable: true`, is given: a tool's context and a script's calls. */
export type AgentContext = ToolContext & DurableCalls;

interface Described<Schema> {
  /** What it does, for people and for the models that may call it. */
  readonly description?: string;
  /** A JSON Schema or a Standard Schema. Its defaults apply, and an input that does not fit fails with no retry. */
  readonly input?: Schema;
  /** A JSON Schema or a Standard Schema. A result that does not fit fails the attempt. */
  readonly output?: object | boolean;
  /** How templates may put values into fields of the input: `forbid` refuses them, and `url` percent-encodes them. */
  readonly templates?: InsertionRules;
}

export interface PlainTool<Schema = unknown> extends Described<Schema> {
  /** True makes it a durable function, as an agent is. */
  readonly durable?: false;
  /** True gives each call a thread to itself, which a timeout or a cancellation ends. */
  readonly cpu?: boolean;
  /**
   * Does the work and returns JSON; `undefined` counts as null. A thrown error may carry `code`, `permanent: true`
   * (do not retry), `retryAfterMs` (wait at least that long), `outcomeUnknown: true` (it may have taken effect, for
   * `at_most_once`) and `output` (what there is so far).
   */
  run(input: InputOf<Schema>, ctx: ToolContext): unknown;
}

/** A durable function: after a restart it runs again from the top, and its recorded calls are not repeated. */
export interface Agent<Schema = unknown> extends Described<Schema> {
  /** Returns JSON. Once it has made a call through `ctx`, its I/O and timers belong in tools and `ctx.step`. */
  run(input: InputOf<Schema>, ctx: AgentContext): unknown;
}

export interface DurableTool<Schema = unknown> extends Agent<Schema> {
  /** True makes it a durable function, as an agent is. */
  readonly durable: true;
}

/** One unit of work. */
export type Tool<Schema = unknown> = PlainTool<Schema> | DurableTool<Schema>;

/** Chooses the order of a workflow's steps, for workflows that name it as their `scheduler`. */
export interface Scheduler {
  /** What it favours. */
  readonly description?: string;
  /** The id of the step to start next. `ready` is never empty. */
  select(ready: readonly ReadyStep[]): string | Promise<string>;
}

/** What to do about a step that has used up its retries. */
export interface RecoveryDecision {
  /** Run it again, put another step in its place, or let it fail. */
  readonly strategy: Strategy;
  /** Why; it goes into the run's events. */
  readonly reason?: string;
  /** How long to wait first, such as `30s`. */
  readonly delay?: string;
  /** For `replace_node`: the name of one of the policy's `replacements`, or step fields to lay over the failed step's. */
  readonly replacement?: string | JsonObject;
  /** For `replace_node`: the agent that takes over. */
  readonly replacement_agent?: string;
}

/** Decides for steps that name it in `recovery_policy.handler`. */
export interface RecoveryHandler {
  /** What it handles. */
  readonly description?: string;
  /** True makes it a durable function, which can call models and tools. */
  readonly durable?: false;
  /** Looks at the failure and the graph. It may be asked twice about one failure, so it should change nothing. */
  decide(failure: RecoveryCase): RecoveryDecision | Promise<RecoveryDecision>;
}

/** A recovery handler that runs as a node of the run, so that its calls are recorded, budgeted and never repeated. */
export interface DurableRecoveryHandler extends Pick<RecoveryHandler, "description"> {
  /** True makes it a durable function, which can call models and tools. */
  readonly durable: true;
  /** `ctx.config` is the policy's `config`, and `ctx.graph.snapshot()` gives the graph. */
  decide(failure: Omit<RecoveryCase, "graph">, ctx: AgentContext): RecoveryDecision | Promise<RecoveryDecision>;
}

/** The default export of a file in `plugins/`. */
export interface Plugin<Tools = Record<string, unknown>, Agents = Record<string, unknown>> {
  /** Its name in listings, and its key under `plugins` in `regraft.yaml`. */
  readonly name: string;
  /** What it is for. */
  readonly description?: string;
  /** By the name that a step gives as `tool`. */
  readonly tools?: { readonly [Name in keyof Tools]: Tool<Tools[Name]> };
  /** By the name that a step gives as `agent_type`. */
  readonly agents?: { readonly [Name in keyof Agents]: Agent<Agents[Name]> };
  /** By the name that a workflow gives as `scheduler`. A function stands for `{ select }`. */
  readonly schedulers?: Readonly<Record<string, Scheduler | Scheduler["select"]>>;
  /** By the name that a recovery policy gives as `handler`. A function stands for `{ decide }`. */
  readonly recovery?: Readonly<Record<string, RecoveryHandler | DurableRecoveryHandler | RecoveryHandler["decide"]>>;
  /** Runs before the first call in each process or thread, with the plugin's settings from `regraft.yaml`. */
  setup?(config: JsonObject): unknown;
  /** Runs when a process that was set up ends in good order. */
  teardown?(): unknown;
}

/** Gives a plugin its types: each `run` has its input inferred from its `input` schema. */
export function definePlugin<const Tools, const Agents>(plugin: Plugin<Tools, Agents>): Plugin<Tools, Agents> {
  return plugin;
}

/** Gives its types to a tool that is written apart from its plugin. */
export function defineTool<const Schema>(tool: Tool<Schema>): Tool<Schema> {
  return tool;
}

/** Gives its types to an agent that is written apart from its plugin. */
export function defineAgent<const Schema>(agent: Agent<Schema>): Agent<Schema> {
  return agent;
}

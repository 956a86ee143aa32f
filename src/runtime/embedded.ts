import type { Answer, Mutation, StartRequest } from "../engine/engine.ts";
import type { Event } from "../gen/regraft/v1/event_pb.ts";
import { type Actor, owner } from "../model/actor.ts";
import type { GraphNodeView } from "../model/calls.ts";
import { formatProblem, RegraftError } from "../model/errors.ts";
import type { Json } from "../model/json.ts";
import type {
  InterruptView,
  KeptLesson,
  RunFilter,
  RunSummary,
  RunView,
  StepDetail,
  StepView,
} from "../model/views.ts";
import type { Budget } from "../model/workflow.ts";
import { checkOptions } from "../sdk/file-spelling.ts";
import { copyJson } from "../sdk/json-copy.ts";
import type { Runtime } from "./runtime.ts";

export type StartOptions = Pick<StartRequest, "variables" | "labels" | "idempotencyKey" | "budget"> & Acting;

export interface Acting {
  /** Who is doing it, for the record and for `approvers`. Default: `admin`. */
  readonly by?: string | undefined;
  /** The groups that `by` is in. */
  readonly groups?: readonly string[] | undefined;
}

/** Regraft inside an application. A refusal is a `RegraftError`; a run that fails is an answer like any other. */
export interface EmbeddedEngine {
  /** Starts a run and gives it once it has completed, failed or been cancelled. */
  run(workflow: string, input?: Json, options?: StartOptions): Promise<RunView>;
  /** Starts a run and gives it as soon as it is on disk. */
  start(workflow: string, input?: Json, options?: StartOptions): Promise<RunView>;
  /** Gives a run as it stands. */
  get(runId: string): Promise<RunView>;
  /** Gives a run once it has ended or, with `orAttention`, once only an answer, a signal or a resume can move it on. */
  wait(runId: string, options?: { readonly orAttention?: boolean }): Promise<RunView>;
  /** Lists runs, newest first: 50 unless `limit` says otherwise. */
  list(filter?: Partial<RunFilter>): Promise<RunSummary[]>;
  /** Gives all the steps of the root scope, or of the container at `path`. */
  steps(runId: string, path?: string): Promise<StepView[]>;
  /** Gives a step with its rendered input and every attempt. */
  step(runId: string, path: string): Promise<StepDetail>;
  /** Gives the graph of the root scope, or of the nested workflow at `path`. */
  graph(runId: string, path?: string): Promise<{ readonly version: number; readonly nodes: readonly GraphNodeView[] }>;
  /** Gives a run's history and then its live events, until it ends. A payload's value is its `json`. */
  events(
    runId: string,
    options?: { readonly types?: readonly string[]; readonly historyOnly?: boolean },
  ): AsyncIterable<Event>;
  /** Stops a run. Its `run_if: always` steps still run; cancelling again stops those too. */
  cancel(runId: string, reason?: string): Promise<RunView>;
  /** Lets the executing attempts end, and starts nothing more. */
  pause(runId: string): Promise<RunView>;
  /** Continues a failed, cancelled or paused run, with `latest` on the newest definition and code. */
  resume(runId: string, options?: { readonly latest?: boolean; readonly budget?: Budget }): Promise<RunView>;
  /** Starts a new run from an old one, running a step and its descendants again. */
  fork(runId: string, fromStep: string, options?: { readonly latest?: boolean } & Acting): Promise<RunView>;
  /** Sends a signal, which is kept until a step takes it. */
  signal(runId: string, name: string, data?: Json): Promise<void>;
  /** Changes a run's graph, as a whole or not at all. The operations are those of a mutation file. */
  mutate(
    runId: string,
    operations: Json[],
    options?: Omit<Mutation, "operations">,
  ): Promise<{ version: number; queued: boolean }>;
  /** Gives the oldest 1,000 open interrupts, of one run or of all. */
  interrupts(runId?: string): Promise<InterruptView[]>;
  /** Approves, rejects or answers. */
  answer(interruptId: string, answer: Answer & Acting): Promise<InterruptView>;
  /** Gives the lessons that `memory: workflow` has kept. */
  lessons(workflow?: string): Promise<KeptLesson[]>;
  /** Deletes a run that has ended. */
  delete(runId: string): Promise<void>;
  /** Stops, giving executing attempts `grace` milliseconds to end (default 0). Unfinished runs go on in the next engine on this store. */
  close(grace?: number): Promise<void>;
}

export function actorOf({ by, groups = [] }: Acting): Actor {
  return by === undefined ? owner : { name: by, groups, scopes: owner.scopes };
}

/** A NaN or a misspelt field would switch a limit off. */
export function readBudget(budget: Budget | undefined): Budget | undefined {
  if (budget === undefined) return undefined;
  checkOptions(budget, { of: "a budget", known: ["tokens", "usd"], code: "invalid_request" });
  const { tokens, usd } = budget;
  const fits =
    (tokens === undefined || (Number.isSafeInteger(tokens) && tokens >= 0)) &&
    (usd === undefined || (Number.isFinite(usd) && usd >= 0));
  if (!fits)
    throw new RegraftError("invalid_request", "a budget is { tokens, usd }: a whole number and a number, from 0");
  return { ...(tokens !== undefined && { tokens }), ...(usd !== undefined && { usd }) };
}

const startOptionNames = [
  "variables",
  "labels",
  "idempotencyKey",
  "budget",
  "by",
  "groups",
] satisfies (keyof StartOptions)[];
const code = "invalid_request";
const all = { offset: 0, limit: Infinity };

export function embed(
  { engine, catalog, limits: { valueDepth } }: Runtime,
  close: (grace: number) => Promise<void>,
): EmbeddedEngine {
  let closing: Promise<void> | undefined;
  /** An application has no command that lists broken files, and one of them may hold the name that is missing. */
  const withProblems = (error: unknown): never => {
    const missing =
      error instanceof RegraftError && (error.code === "unknown_workflow" || error.code === "unknown_tool");
    const problems = [...catalog.problems("workflow"), ...catalog.problems("plugin")].filter(({ warning }) => !warning);
    if (!missing || problems.length === 0) throw error;
    throw new RegraftError(error.code, [error.message, ...problems.map(formatProblem)].join("\n"), { problems });
  };
  const starting =
    (wait: boolean): EmbeddedEngine["start"] =>
    async (workflow, given, options = {}) => {
      checkOptions(options, { of: wait ? "run" : "start", known: startOptionNames, code });
      const input = copyJson(given, { what: "the input", code, depth: valueDepth });
      const request = { ...options, workflow, input, wait, budget: readBudget(options.budget) };
      return engine.start(request, actorOf(options)).catch(withProblems);
    };
  return {
    run: starting(true),
    start: starting(false),
    get: (runId) => engine.get(runId),
    wait: (runId, options) => engine.wait(runId, options),
    list: (filter) => engine.list({ limit: 50, ...filter }),
    steps: async (runId, path = "") => (await engine.steps(runId, { path, ...all })).steps,
    step: (runId, path) => engine.step(runId, path),
    graph: (runId, path = "") => engine.graph({ runId }, { path, ...all }),
    async *events(runId, options) {
      for await (const batch of engine.events({ ...options, runId }, new AbortController().signal))
        yield* batch.map(({ event }) => event);
    },
    cancel: (runId, reason = "") => engine.cancel(runId, reason, owner),
    pause: (runId) => engine.pause(runId, owner),
    async resume(runId, options = {}) {
      checkOptions(options, { of: "resume", known: ["latest", "budget"], code });
      return engine.resume(runId, { ...options, budget: readBudget(options.budget) }, owner);
    },
    fork: (runId, fromStep, options = {}) => engine.fork(runId, { ...options, fromStep }, actorOf(options)),
    signal: async (runId, name, data) =>
      engine.signal(runId, name, copyJson(data, { what: "the signal's data", code, depth: valueDepth })),
    mutate: (runId, operations, options) => engine.mutate(runId, { ...options, operations }, owner),
    interrupts: (runId) => engine.interrupts({ ...(runId && { runId }), limit: 1000 }),
    answer: (id, answer) => engine.answer(id, answer, actorOf(answer)),
    lessons: (workflow) => engine.lessons(workflow),
    delete: (runId) => engine.delete(runId),
    close: (grace = 0) => (closing ??= close(grace)),
  };
}

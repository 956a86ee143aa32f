import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { setTimeout as delay } from "node:timers/promises";
import type { MessageInitShape } from "@bufbuild/protobuf";
import type { Call, FinishCallRequestSchema, ReportCallRequestSchema } from "../gen/regraft/v1/worker_pb.ts";
import { messageOf } from "../model/errors.ts";
import { isObject, type Json, type JsonObject } from "../model/json.ts";
import type { TraceContext } from "../model/trace-context.ts";
import { ClientError } from "./client-error.ts";
import type { Client } from "./index.ts";

/** What one call is given. Reports are sent in order, and before the result. */
export interface WorkerContext extends Pick<Call, "runId" | "stepId" | "attempt" | "idempotencyKey" | "lessons"> {
  readonly config: JsonObject;
  /** The W3C headers to send to a service that it calls. Absent when the run is in no trace. */
  readonly trace: TraceContext | undefined;
  /** Aborts on a timeout or a cancellation, and when the call has gone to another worker. */
  readonly signal: AbortSignal;
  readonly log: (message: string, level?: "debug" | "info" | "warn" | "error") => void;
  readonly progress: (message: string, data?: Json) => void;
  readonly usage: (spent: { readonly tokens?: number; readonly usd?: number }) => void;
}

export interface ServedTool {
  readonly description?: string;
  /** JSON Schemas, which the daemon checks. */
  readonly input?: object | boolean;
  readonly output?: object | boolean;
  /** Returns JSON. A thrown error may carry `code`, `permanent`, `retryAfterMs` and `outcomeUnknown`. */
  run(input: unknown, ctx: WorkerContext): unknown;
}

export interface WorkerOptions {
  readonly tools: Readonly<Record<string, ServedTool>>;
  /** How many calls it takes at once. Default: 1. */
  readonly capacity?: number;
  /** Default: the host's name and a random suffix. */
  readonly name?: string;
  /** Default: 20. A tool that blocks the event loop for this long loses its call. */
  readonly leaseSeconds?: number;
  /** Aborting it takes no more calls, and lets those in progress finish. */
  readonly signal?: AbortSignal;
}

type Result = Pick<
  Exclude<MessageInitShape<typeof FinishCallRequestSchema>, { $typeName: string }>,
  "outputJson" | "error"
>;
type Report = Exclude<MessageInitShape<typeof ReportCallRequestSchema>, { $typeName: string }>;

const retryDelay = 500;
const isPassing = (error: unknown): boolean => error instanceof ClientError && error.status === "unavailable";
const textOf = (value: unknown): string => JSON.stringify(value) ?? "";

function failure(thrown: unknown): Result {
  const { code, stack, permanent, retryAfterMs, outcomeUnknown } = isObject(thrown) ? thrown : {};
  const error = {
    message: messageOf(thrown),
    code: typeof code === "string" ? code : "",
    stack: typeof stack === "string" ? stack : "",
    permanent: permanent === true,
    retryAfterMs: Math.min(Math.max(Math.ceil(Number(retryAfterMs)) || 0, 0), 2 ** 32 - 1),
    outcomeUnknown: outcomeUnknown === true,
  };
  return { error };
}

/**
 * Serves tools as a remote worker, and outlasts restarts of the daemon. It resolves once `signal` has aborted and its
 * calls are finished, and rejects when the daemon refuses it, as for a revoked token or a name that is taken.
 */
export async function serveTools({ workers }: Client, options: WorkerOptions): Promise<void> {
  const { tools, capacity = 1, leaseSeconds = 20, signal } = options;
  const worker = options.name ?? `${hostname()}-${randomUUID().slice(0, 8)}`;
  const calls = new Map<string, { readonly abort: AbortController; readonly done: Promise<void> }>();
  const offered = Object.entries(tools).map(([name, { description = "", input, output }]) => {
    return { name, description, inputSchemaJson: textOf(input), outputSchemaJson: textOf(output) };
  });

  /** Without a stream, a worker that is stopping cannot reattach, so it waits for no daemon. */
  async function persist(send: () => Promise<unknown>): Promise<void> {
    for (;;) {
      try {
        return void (await send());
      } catch (error) {
        if (!isPassing(error) || signal?.aborted) throw error;
        await delay(retryDelay);
      }
    }
  }

  async function perform(call: Call, aborted: AbortSignal): Promise<void> {
    const { id: callId, runId, stepId, attempt, idempotencyKey, lessons, traceparent, tracestate } = call;
    let reports = Promise.resolve();
    const report = (news: Report): void => {
      reports = reports.then(() => persist(() => workers.reportCall({ ...news, worker, callId }))).catch(() => {});
    };
    const ctx: WorkerContext = {
      runId,
      stepId,
      attempt,
      idempotencyKey,
      lessons,
      config: JSON.parse(call.configJson),
      trace: traceparent ? { traceparent, tracestate } : undefined,
      signal: aborted,
      log: (log, level = "info") => report({ log, level }),
      progress: (progress, data) => report({ progress, progressJson: textOf(data) }),
      usage: (usage) => report({ usage }),
    };
    const run = async (): Promise<Result> => ({
      outputJson: textOf(await tools[call.tool]?.run(JSON.parse(call.inputJson), ctx)),
    });
    const finish = (result: Result): Promise<void> => persist(() => workers.finishCall({ ...result, worker, callId }));
    const result = await run().catch(failure);
    await reports;
    // A result that is refused, as one that is too large is, becomes the call's failure. Failing that, its lease ends.
    await finish(result)
      .catch((error: unknown) => (isPassing(error) ? undefined : finish(failure(error))))
      .catch(() => {});
    calls.delete(callId);
  }

  // A daemon that does not know the worker also ends its stream, so a failure here needs no answer.
  const heartbeat = (): void => void workers.heartbeat({ worker, callIds: [...calls.keys()] }).catch(() => {});

  async function take(): Promise<void> {
    const terms = { worker, capacity, leaseSeconds, maxMessageBytes: 2 ** 31 - 1 };
    for await (const { kind } of workers.takeCalls(
      { ...terms, tools: offered, callIds: [...calls.keys()] },
      { signal },
    )) {
      if (kind.case === "ping") heartbeat();
      else if (kind.case === "cancel") calls.get(kind.value.callId)?.abort.abort(new Error(kind.value.reason));
      else if (kind.case === "call") {
        const abort = new AbortController();
        calls.set(kind.value.id, { abort, done: perform(kind.value, abort.signal) });
      }
    }
  }

  try {
    await persist(take);
  } catch (error) {
    if (!signal?.aborted) {
      for (const { abort } of calls.values()) abort.abort(error);
      throw error;
    }
  }
  const beating = setInterval(heartbeat, leaseSeconds * 250);
  await Promise.all([...calls.values()].map(({ done }) => done));
  clearInterval(beating);
}

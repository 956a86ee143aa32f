import {
  type Budget as BudgetMessage,
  type Failure,
  type Payload,
  SkipReason as Skip,
  WaitReason as Waits,
} from "../gen/regraft/v1/common_pb.ts";
import { Resolution, ScopeKind as Kinds } from "../gen/regraft/v1/event_pb.ts";
import type { Fault } from "../model/calls.ts";
import { fromText, isObject, type Json, type JsonObject } from "../model/json.ts";
import type { InterruptStatus, SkipReason, WaitReason } from "../model/views.ts";
import type { Budget } from "../model/workflow.ts";
import { extrasOf, type Run } from "./state/run.ts";
import type { ScopeKind } from "./state/scope.ts";

/** Translates between the model's words and an enum of the journal. */
interface Words<Word, Code> {
  readonly code: Readonly<Record<Word & string, Code>>;
  word(code: Code): Word;
}

function words<Word extends string, Code>(code: Record<Word, Code>): Words<Word, Code> {
  const byCode = new Map<Code, Word>();
  for (const word in code) byCode.set(code[word], word);
  return {
    code,
    word(value) {
      const word = byCode.get(value);
      if (word === undefined) throw new Error(`the journal holds the unknown value ${String(value)}`);
      return word;
    },
  };
}

export const skipReasons = words<SkipReason, Skip>({
  not_taken: Skip.NOT_TAKEN,
  blocked: Skip.BLOCKED,
  rejected: Skip.REJECTED,
  disabled: Skip.DISABLED,
});

export const waitReasons = words<WaitReason, Waits>({
  interrupt: Waits.INTERRUPT,
  retry: Waits.RETRY,
  sleep: Waits.SLEEP,
  signal: Waits.SIGNAL,
  plugin: Waits.PLUGIN,
  recovery: Waits.RECOVERY,
  calls: Waits.CALLS,
  limit: Waits.LIMIT,
});

export const scopeKinds = words<ScopeKind, Kinds>({
  workflow: Kinds.WORKFLOW,
  items: Kinds.ITEMS,
  rounds: Kinds.ROUNDS,
  calls: Kinds.CALLS,
});

export const resolutions = words<Exclude<InterruptStatus, "open">, Resolution>({
  approved: Resolution.APPROVED,
  rejected: Resolution.REJECTED,
  withdrawn: Resolution.WITHDRAWN,
});

export function textPayload(json: string): Payload {
  return { $typeName: "regraft.v1.Payload", json };
}

export function payload(value: unknown): Payload | undefined {
  return value === undefined ? undefined : textPayload(JSON.stringify(value));
}

const internFrom = 16 * 1024;

function intern(run: Run, text: string): { readonly text: string; value?: Json } {
  const { interned } = extrasOf(run);
  let entry = interned.get(text);
  if (!entry) interned.set(text, (entry = { text }));
  return entry;
}

export function readText(run: Run, { json }: Payload): string {
  return json.length < internFrom ? json : intern(run, json).text;
}

/** An absent payload is null. */
export function read(run: Run, message: Payload | undefined): Json {
  if (!message) return null;
  if (message.json.length < internFrom) return fromText(message.json);
  return (intern(run, message.json).value ??= fromText(message.json));
}

export function readObject(run: Run, message: Payload | undefined): JsonObject {
  const value = read(run, message);
  return isObject(value) ? value : {};
}

export function toFailure(fault: Fault): Failure {
  const { code, message, stack = "", permanent = false, stepId = "", retryAfterMs } = fault;
  return {
    $typeName: "regraft.v1.Failure",
    code,
    message,
    stack,
    permanent,
    stepId,
    retryAfterMs,
    output: payload(fault.output),
  };
}

export function toFault(failure: Failure | undefined): Fault | undefined {
  if (!failure) return undefined;
  const { code, message, stack, permanent, stepId, retryAfterMs, output } = failure;
  return {
    code,
    message,
    ...(stack && { stack }),
    ...(permanent && { permanent }),
    ...(stepId && { stepId }),
    ...(retryAfterMs !== undefined && { retryAfterMs }),
    ...(output && { output: fromText(output.json) }),
  };
}

export function toBudget(message: BudgetMessage | undefined): Budget | undefined {
  if (!message) return undefined;
  const { tokens, usd } = message;
  return { ...(tokens !== undefined && { tokens }), ...(usd !== undefined && { usd }) };
}

import { randomUUID } from "node:crypto";
import type { Outcome } from "../../model/calls.ts";
import { hashOf } from "../../model/hash.ts";
import type { Json } from "../../model/json.ts";
import { type RemoteCall, workerKey, type WorkerName } from "../../model/workers.ts";
import type { ToolContext } from "../../sdk/plugin.ts";

export type Loss = Extract<Outcome, { kind: "lost" }>;

export type Ending = { readonly output: Json } | { readonly error: Error } | Loss;

/** What the API may do with a call on its worker's behalf. Masks, limits and schemas apply as they do to a plugin. */
export type HeldCall = Pick<ToolContext, "log" | "progress" | "usage">;

/** One dispatch of a remote tool, from when it looks for a worker until it ends. */
export interface Job {
  readonly call: RemoteCall;
  readonly ctx: HeldCall & Pick<ToolContext, "signal">;
  /** A worker has it. */
  readonly taken: () => void;
  /** Only the first ending counts. */
  readonly end: (ending: Ending) => void;
  /** Ends it with a worker's result, and says whether the run took that, once it is on disk. */
  readonly finish: (result: Ending) => Promise<boolean>;
}

/**
 * A call's id says whose call it is, and of what. So a daemon that has just started, and has no record of it, can tell
 * whether the call that a worker brings back is the very one that a run now asks for.
 */
export const newCallId = (worker: WorkerName, call: RemoteCall): string => `${stemOf(worker, call)}/${randomUUID()}`;

export const isIdOf = (id: string, worker: WorkerName, call: RemoteCall): boolean =>
  id.startsWith(`${stemOf(worker, call)}/`);

export const idempotencyKeyIn = (id: string): string => id.slice(0, id.indexOf("/"));

function stemOf(worker: WorkerName, { idempotencyKey, tool, attempt, inputJson, configJson }: RemoteCall): string {
  const digest = hashOf([workerKey(worker), tool, attempt, configJson, inputJson].join("\n"));
  return `${idempotencyKey}/${digest.slice(0, 32)}`;
}

/** Protobuf's tags and lengths, and the call's id, fit in this. */
const envelopeBytes = 1024;

/** At least the size of the message that carries a call. */
export function sizeOf({ inputJson, ...rest }: RemoteCall): number {
  return Buffer.byteLength(inputJson) + Buffer.byteLength(JSON.stringify(rest)) + envelopeBytes;
}

import type { Lesson } from "./calls.ts";
import type { Json } from "./json.ts";
import type { TraceContext } from "./trace-context.ts";

/** A tool that remote workers serve. */
export interface RemoteTool {
  readonly name: string;
  readonly description: string;
  readonly inputSchema?: Json | undefined;
  readonly outputSchema?: Json | undefined;
}

/** A worker's name counts only together with its token's, so that no token can speak for another's workers. */
export interface WorkerName {
  readonly token: string;
  readonly name: string;
}

export const workerKey = ({ token, name }: WorkerName): string => JSON.stringify([token, name]);

/** What a worker says of itself. */
export interface WorkerTerms extends WorkerName {
  readonly tools: readonly string[];
  readonly capacity: number;
  /** In milliseconds. */
  readonly lease: number;
  readonly messageBytes: number;
}

export interface WorkerView extends WorkerTerms {
  /** False while its stream is closed and its lease still runs. */
  readonly connected: boolean;
  readonly calls: number;
}

/** One attempt, as a worker is told of it. */
export interface RemoteCall extends Partial<TraceContext> {
  readonly tool: string;
  readonly inputJson: string;
  readonly configJson: string;
  readonly idempotencyKey: string;
  readonly runId: string;
  readonly stepId: string;
  readonly attempt: number;
  readonly lessons: Lesson[];
}

export type WorkerMessage =
  | { readonly case: "call"; readonly value: RemoteCall & { readonly id: string } }
  | { readonly case: "cancel"; readonly value: { readonly callId: string; readonly reason: string } }
  | { readonly case: "ping"; readonly value: Record<string, never> };

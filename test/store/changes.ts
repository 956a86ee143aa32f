import type { RunOrigin, RunStatus } from "../../src/model/views.ts";
import type { RunChange } from "../../src/store/store.ts";

export const bytes = (text: string): Uint8Array => new TextEncoder().encode(text);
export const text = (chunk: Uint8Array | undefined): string | undefined => chunk && new TextDecoder().decode(chunk);

export function standing(status: RunStatus, wakeAt: number | null = null): NonNullable<RunChange["standing"]> {
  const usage = { tokens: 0, usd: 0 };
  return { status, wakeAt, updatedAt: 1, graphVersion: 1, needsAttention: false, usage };
}

export function origin(fields: Partial<RunOrigin> = {}): RunOrigin {
  return {
    workflow: "deploy",
    definition: "d1",
    createdAt: 1,
    labels: {},
    startedBy: "admin",
    forkedFrom: "",
    ...fields,
  };
}

/** The first change of a run, with one event. */
export function start(runId: string, fields: Partial<RunChange> = {}): RunChange {
  return next(runId, 0, { origin: origin(), standing: standing("running", 0), ...fields });
}

export function next(runId: string, seq: number, fields: Partial<RunChange> = {}): RunChange {
  return { runId, epoch: 0, seq, count: 1, chunk: bytes(`${runId}@${seq}`), ...fields };
}

import type { RunChange } from "../store.ts";
import { labelTerms } from "./schema.ts";

/** A commit as it crosses to the writer. Tuples and JSON text clone several times faster than the objects would. */
export interface Batch {
  readonly changes: readonly PackedChange[];
  /** Every chunk, end to end. */
  readonly bytes: Uint8Array<ArrayBuffer>;
}

export type PackedChange = readonly [
  runId: string,
  epoch: number,
  seq: number,
  count: number,
  chunkEnd: number,
  standing: PackedStanding | undefined,
  origin: PackedOrigin | undefined,
  extras: Extras | undefined,
];
export type PackedStanding = readonly [status: string, wakeAt: number | null, json: string];
export type PackedOrigin = readonly [workflow: string, createdAt: number, json: string, ...labels: string[]];

/** What most changes do not have. */
export type Extras = Pick<RunChange, "key" | "values" | "interrupts" | "permits" | "grants" | "consumed">;

export function packBatch(changes: readonly RunChange[]): Batch {
  const bytes = new Uint8Array(changes.reduce((size, { chunk }) => size + chunk.length, 0));
  let end = 0;
  const packed = changes.map((change): PackedChange => {
    const { runId, epoch, seq, count, chunk, standing, origin } = change;
    bytes.set(chunk, end);
    end += chunk.length;
    return [
      runId,
      epoch,
      seq,
      count,
      end,
      standing && [standing.status, standing.wakeAt, JSON.stringify(standing)],
      origin && [origin.workflow, origin.createdAt, JSON.stringify(origin), ...labelTerms(origin.labels)],
      packExtras(change),
    ];
  });
  return { changes: packed, bytes };
}

function packExtras({ key, values, interrupts, permits, grants, consumed }: RunChange): Extras | undefined {
  if (!key && !permits && !grants && !values?.length && !interrupts?.length && !consumed?.length) return undefined;
  const trimmed = values?.map(({ hash, bytes }) => ({ hash, bytes: withoutPool(bytes) }));
  return { key, values: trimmed, interrupts, permits, grants, consumed };
}

/** Posting a view copies all of the buffer under it, which for a small Buffer is Node's whole pool. */
export function withoutPool(bytes: Uint8Array): Uint8Array {
  return bytes.byteLength === bytes.buffer.byteLength ? bytes : new Uint8Array(bytes);
}

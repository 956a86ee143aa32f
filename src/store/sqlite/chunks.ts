import { RegraftError } from "../../model/errors.ts";
import type { StoredChunk } from "../store.ts";
import type { Connection } from "./driver.ts";

/** The `run` of an announcement, and of the marker that stands in for a deleted last chunk. Runs count from 1. */
const noRun = 0;
const marker = -1;

const pageBytes = 1 << 20;
/** Each chunk counts for this much more than its size, so that a page of tiny ones is still quick to receive. */
const chunkOverhead = 128;

// Both pages walk from chunk to chunk until they are full: a LIMIT cannot count bytes, and `length` reads none.
const selectJournal = `
  WITH RECURSIVE page (position, end_seq, size) AS (
    SELECT NULL, ?2, 0
    UNION ALL
    SELECT next.position, next.end_seq, size + length(next.chunk) + ${chunkOverhead} FROM page JOIN chunks AS next
    ON next.position = (SELECT position FROM chunks WHERE run = ?1 AND end_seq > page.end_seq ORDER BY end_seq LIMIT 1)
    WHERE size < ${pageBytes}
  )
  SELECT seq, chunk FROM chunks WHERE position IN (SELECT position FROM page) ORDER BY position`;

const selectFeed = `
  WITH RECURSIVE page (position, size) AS (
    SELECT ?1, 0
    UNION ALL
    SELECT next.position, size + length(next.chunk) + ${chunkOverhead} FROM page JOIN chunks AS next
    ON next.position = (SELECT min(position) FROM chunks WHERE position > page.position)
    WHERE size < ${pageBytes}
  )
  SELECT position, coalesce(id, ''), seq, chunk FROM chunks LEFT JOIN runs ON num = run
  WHERE position > ?1 AND position <= (SELECT max(position) FROM page) AND +run <> ${marker} ORDER BY position`;

export function journal(db: Connection, runId: string, afterSeq: number): StoredChunk[] {
  const [run] = db.all<[number]>("SELECT num FROM runs WHERE id = ?", [runId]);
  if (!run) return [];
  return db.all<[number, Uint8Array]>(selectJournal, [run[0], afterSeq]).map(([seq, chunk]) => ({ seq, chunk }));
}

export function feed(db: Connection, cursor: string): (StoredChunk & { runId: string; cursor: string })[] {
  if (!/^\d{0,15}$/.test(cursor) || Number(cursor) > lastPosition(db)) {
    throw new RegraftError(
      "invalid_request",
      `${JSON.stringify(cursor)} is not a cursor\n  give the cursor of an event, or none to start at the beginning`,
    );
  }
  return db
    .all<[number, string, number, Uint8Array]>(selectFeed, [Number(cursor)])
    .map(([position, runId, seq, chunk]) => ({ runId, seq, chunk, cursor: String(position) }));
}

export function feedEnd(db: Connection): string {
  return String(lastPosition(db));
}

export function announce(db: Connection, chunk: Uint8Array): void {
  db.run(`INSERT INTO chunks (run, seq, end_seq, chunk) VALUES (${noRun}, 0, 0, ?)`, [chunk]);
}

/**
 * A new chunk takes the highest position plus one, so a marker holds that position if its chunk goes. AUTOINCREMENT
 * would do the same at the price of one more page in every commit.
 */
export function deleteChunks(db: Connection, run: number): void {
  const last = lastPosition(db);
  db.run(`DELETE FROM chunks WHERE run IN (?, ${marker})`, [run]);
  db.run(`INSERT INTO chunks VALUES (?, ${marker}, 0, 0, x'') ON CONFLICT DO NOTHING`, [last]);
}

function lastPosition(db: Connection): number {
  return db.all<[number | null]>("SELECT max(position) FROM chunks")[0]?.[0] ?? 0;
}

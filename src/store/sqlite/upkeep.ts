import type { RunStatus } from "../../model/views.ts";
import type { Census, RunHead } from "../store.ts";
import type { Connection } from "./driver.ts";
import { runSeq } from "./schema.ts";

/** The most pages that one call gives back: 1 MiB, so that a commit behind it waits a few milliseconds. */
const pagesAtOnce = 256;

function scalar(db: Connection, sql: string, cells: string[] = []): number {
  return db.all<[number]>(sql, cells)[0]?.[0] ?? 0;
}

/** A run ends after it starts, so the index of starts serves, and no commit pays for an index of ends. */
export function endedBefore(db: Connection, status: RunStatus, time: number, limit: number): RunHead[] {
  return db
    .all<[string, number]>(
      `SELECT id, ${runSeq} FROM runs INDEXED BY runs_by_status
       WHERE status = ?1 AND created_at < ?2 AND standing ->> 'updatedAt' < ?2 ORDER BY created_at LIMIT ?3`,
      [status, time, limit],
    )
    .map(([runId, seq]) => ({ runId, seq }));
}

export function shrink(db: Connection): boolean {
  const free = (): number => scalar(db, "SELECT * FROM pragma_freelist_count");
  const before = free();
  if (before === 0) return false;
  db.write(() => db.exec(`PRAGMA incremental_vacuum(${pagesAtOnce})`));
  const left = free();
  if (left > 0 && left < before) return true;
  // The file is cut only when the log is folded into it.
  db.exec("PRAGMA wal_checkpoint(PASSIVE)");
  return false;
}

export function census(db: Connection): Census {
  const runs = (status: RunStatus): number => scalar(db, "SELECT count(*) FROM runs WHERE status = ?", [status]);
  return {
    runs: { queued: runs("queued"), running: runs("running"), waiting: runs("waiting"), paused: runs("paused") },
    openInterrupts: scalar(db, "SELECT count(*) FROM interrupts WHERE open"),
    awaitedPermits: scalar(db, "SELECT count(*) FROM permits, json_each(list) WHERE NOT value ->> 'held'"),
    bytes: scalar(db, "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"),
  };
}

import type { PostedCommand } from "../store.ts";
import type { Connection } from "./driver.ts";

export function post(db: Connection, runId: string, { id, text }: PostedCommand): void {
  db.run("INSERT INTO inbox (run_id, id, text) VALUES (?, ?, ?) ON CONFLICT DO NOTHING", [runId, id, text]);
}

/** The id stays until its run is deleted, so that a late second posting is not carried out again. */
export function consume(db: Connection, runId: string, id: string): void {
  db.run("UPDATE inbox SET text = NULL WHERE run_id = ? AND id = ?", [runId, id]);
}

export function inbox(db: Connection, runId: string): PostedCommand[] {
  return db
    .all<[string, string]>("SELECT id, text FROM inbox WHERE run_id = ? AND text IS NOT NULL ORDER BY position", [
      runId,
    ])
    .map(([id, text]) => ({ id, text }));
}

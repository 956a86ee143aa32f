import { RegraftError } from "../../model/errors.ts";
import type { InterruptFilter } from "../../model/views.ts";
import type { InterruptRow } from "../store.ts";
import type { Connection } from "./driver.ts";

export function putInterrupt(db: Connection, { id, runId, open, createdAt, body }: InterruptRow): void {
  db.run(
    "INSERT INTO interrupts VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE SET open = ?3, created_at = ?4, body = ?5",
    [id, runId, Number(open), createdAt, body],
  );
}

export function listInterrupts(db: Connection, filter: InterruptFilter): InterruptRow[] {
  const { runId: run, includeSettled, after, limit } = filter;
  const index = run ? "interrupts_by_run" : includeSettled ? "interrupts_by_time" : "interrupts_open";
  return db
    .all<[string, string, number, number, string]>(
      `SELECT id, run_id, open, created_at, body FROM interrupts INDEXED BY ${index}
       WHERE (created_at, id) > (?, ?) ${run ? "AND run_id = ?" : ""} ${includeSettled ? "" : "AND open"}
       ORDER BY created_at, id LIMIT ?`,
      [after ? createdAtOf(db, after) : -Infinity, after ?? "", ...(run ? [run] : []), limit],
    )
    .map(([id, runId, open, createdAt, body]) => ({ id, runId, open: open === 1, createdAt, body }));
}

function createdAtOf(db: Connection, id: string): number {
  const [row] = db.all<[number]>("SELECT created_at FROM interrupts WHERE id = ?", [id]);
  if (row) return row[0];
  throw new RegraftError(
    "invalid_request",
    `the list cannot go on after interrupt ${JSON.stringify(id)}, which does not exist\n  list again from the first page`,
  );
}

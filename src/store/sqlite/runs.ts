import type { RunOrigin, RunStanding, RunSummary } from "../../model/views.ts";
import type { Claim, KeyOwner, RunHead, Wake } from "../store.ts";
import { releaseValues } from "./blobs.ts";
import { deleteChunks } from "./chunks.ts";
import type { Connection } from "./driver.ts";
import { setPermits } from "./permits.ts";
import { labelTerms, runSeq } from "./schema.ts";

export type SummaryRow = [id: string, origin: string, standing: string];

export function toSummary([id, originJson, standingJson]: SummaryRow): RunSummary {
  const origin: RunOrigin = JSON.parse(originJson);
  const { wakeAt: _, ...standing }: RunStanding & { wakeAt: unknown } = JSON.parse(standingJson);
  return { id, ...origin, ...standing };
}

export function run(db: Connection, runId: string): (RunSummary & { seq: number }) | undefined {
  return db
    .all<[number, ...SummaryRow]>(`SELECT ${runSeq}, id, origin, standing FROM runs WHERE id = ?`, [runId])
    .map(([seq, ...row]) => ({ ...toSummary(row), seq }))[0];
}

export function keyOwner(db: Connection, key: string): KeyOwner | undefined {
  const [row] = db.all<[string, string]>("SELECT id, fingerprint FROM runs WHERE start_key = ?", [key]);
  return row && { runId: row[0], fingerprint: row[1] };
}

export function due(db: Connection, until: number, limit: number, after?: Wake): Wake[] {
  return db
    .all<[string, number]>(
      `SELECT id, wake_at FROM runs INDEXED BY runs_by_wake
       WHERE (wake_at, id) > (?, ?) AND wake_at <= ? ORDER BY wake_at, id LIMIT ?`,
      [after?.wakeAt ?? -Infinity, after?.runId ?? "", until, limit],
    )
    .map(([runId, wakeAt]) => ({ runId, wakeAt }));
}

export function claim(db: Connection, runId: string): Claim | undefined {
  db.run("UPDATE runs SET epoch = epoch + 1 WHERE id = ?", [runId]);
  const [row] = db.all<[number, number]>(`SELECT epoch, ${runSeq} FROM runs WHERE id = ?`, [runId]);
  return row && { epoch: row[0], seq: row[1] };
}

export function deleteRuns(db: Connection, runs: readonly RunHead[]): string[] {
  return runs.filter(({ runId, seq }) => deleteRun(db, runId, seq)).map(({ runId }) => runId);
}

function deleteRun(db: Connection, runId: string, seq: number): boolean {
  const [row] = db.all<[number, string]>(`SELECT num, origin FROM runs WHERE id = ? AND ${runSeq} = ?`, [runId, seq]);
  if (!row) return false;
  const [num, json] = row;
  const { labels, createdAt }: RunOrigin = JSON.parse(json);
  for (const term of labelTerms(labels)) {
    db.run("DELETE FROM labels WHERE label = ? AND created_at = ? AND run = ?", [term, createdAt, num]);
  }
  deleteChunks(db, num);
  releaseValues(db, num);
  setPermits(db, num, []);
  db.run("DELETE FROM interrupts WHERE run_id = ?", [runId]);
  db.run("DELETE FROM inbox WHERE run_id = ?", [runId]);
  db.run("DELETE FROM runs WHERE num = ?", [num]);
  return true;
}

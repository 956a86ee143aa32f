import type { RunFilter, RunStatus, RunSummary } from "../../model/views.ts";
import type { Cell, Connection } from "./driver.ts";
import { type SummaryRow, toSummary } from "./runs.ts";
import { labelTerms } from "./schema.ts";
import { textList } from "./text.ts";

const everyStatus = Object.keys({
  queued: 0,
  running: 0,
  waiting: 0,
  paused: 0,
  completed: 0,
  failed: 0,
  cancelled: 0,
} satisfies Record<RunStatus, 0>);

const longestStride = 16_384;

/** An index, ordered by time, in which every run that passes the filter is found. */
interface Path {
  /** How far back from `newest` a scan gets for about `stride` entries. */
  reach(newest: number, stride: number): number;
  /** Tables and conditions that give the index's runs from time ?1 to ?2. */
  readonly scan: string;
  /** ?8 in `scan`. */
  readonly term: string;
}

/**
 * Walks back in time, a window at a time, each through the index that is sparsest there. A page therefore costs at
 * most about as much as its most selective filter has runs, which SQLite's planner cannot know.
 */
export function listRuns(db: Connection, filter: RunFilter): RunSummary[] {
  const statuses = filter.statuses?.length ? [...new Set(filter.statuses)] : everyStatus;
  const workflow = filter.workflow || null;
  const terms = labelTerms(filter.labels ?? {});
  const paths = [...terms.map((term) => labelPath(db, term)), statusPath(db, statuses, workflow)];
  const before = filter.createdBefore ?? Infinity;
  const since = filter.createdAfter ?? -Infinity;
  const start = filter.after ? timeOf(db, filter.after) : Infinity;
  const shared: Cell[] = [textList(statuses), workflow, textList(terms), filter.after || null];

  const rows: SummaryRow[] = [];
  // A window is [oldest, newest). The first ends just past the run that the page follows, to take in its ties.
  let newest = Math.min(before, start + 1);
  for (let stride = filter.limit; rows.length < filter.limit && newest > since;) {
    const reaches = paths.map((path) => Math.max(since, path.reach(newest, stride)));
    const oldest = Math.min(...reaches);
    const path = paths[reaches.indexOf(oldest)];
    if (!path) break;
    const cells = [oldest, newest, ...shared, filter.limit - rows.length, path.term, start];
    for (const row of db.all<SummaryRow>(selectWindow(path.scan, terms.length > 0), cells)) rows.push(row);
    newest = oldest;
    stride = Math.min(stride * 2, longestStride);
  }
  return rows.map(toSummary);
}

function selectWindow(scan: string, labelled: boolean): string {
  const hasLabels = `AND NOT EXISTS (
    SELECT 1 FROM json_each(?5) AS wanted WHERE NOT EXISTS (
      SELECT 1 FROM labels WHERE label = wanted.value AND created_at = runs.created_at AND run = runs.num))`;
  return `
    SELECT runs.id, origin, standing FROM ${scan}
    AND status IN (SELECT value FROM json_each(?3)) AND (?4 IS NULL OR workflow = ?4) ${labelled ? hasLabels : ""}
    AND (+runs.created_at < ?9 OR +runs.created_at = ?9 AND runs.id < ?6)
    ORDER BY runs.created_at DESC, runs.id DESC LIMIT ?7`;
}

function labelPath(db: Connection, term: string): Path {
  return {
    term,
    scan: `labels AS found CROSS JOIN runs ON num = found.run
           WHERE found.label = ?8 AND found.created_at >= ?1 AND found.created_at < ?2`,
    reach: (newest, stride) => reach(db, "labels WHERE label = ?", [term, newest, stride]),
  };
}

/** Both indexes of `runs` have the status before the time, so this is one range for each status. */
function statusPath(db: Connection, statuses: readonly string[], workflow: string | null): Path {
  const source = workflow
    ? "runs INDEXED BY runs_by_workflow WHERE workflow = ?"
    : "runs INDEXED BY runs_by_status WHERE ? IS NOT NULL";
  const term = workflow ?? "";
  const ofStatus = `${source} AND status = ?`;
  return {
    term,
    scan: `${source.replace("?", "?8")} AND runs.created_at >= ?1 AND runs.created_at < ?2`,
    reach: (newest, stride) =>
      Math.max(...statuses.map((status) => reach(db, ofStatus, [term, status, newest, stride]))),
  };
}

function reach(db: Connection, range: string, cells: Cell[]): number {
  const sql = `SELECT created_at FROM ${range} AND created_at < ? ORDER BY created_at DESC LIMIT 1 OFFSET ?`;
  return db.all<[number]>(sql, cells)[0]?.[0] ?? -Infinity;
}

/** When a run started. Ids sort by time, so for one that has been deleted the run before it serves as well. */
function timeOf(db: Connection, runId: string): number {
  const [row] = db.all<[number]>("SELECT created_at FROM runs WHERE id <= ? ORDER BY id DESC LIMIT 1", [runId]);
  return row?.[0] ?? -Infinity;
}

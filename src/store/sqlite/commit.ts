import { RegraftError } from "../../model/errors.ts";
import type { Refusal } from "../store.ts";
import type { Batch, Extras } from "./batch.ts";
import { useValue } from "./blobs.ts";
import type { Cell, Connection } from "./driver.ts";
import { consume } from "./inbox.ts";
import { putInterrupt } from "./interrupts.ts";
import { addGrant, setPermits } from "./permits.ts";
import { keyOwner } from "./runs.ts";
import { runSeq } from "./schema.ts";
import { textList } from "./text.ts";

type Head = [num: number, epoch: number, seq: number];

// The answer is one JSON text, since a row costs more to cross the driver than to look up.
const selectHeads = `
  SELECT (SELECT coalesce(max(num), 0) FROM runs), json_group_array(json_array(wanted.key, num, epoch, ${runSeq}))
  FROM json_each(?) AS wanted CROSS JOIN runs ON runs.id = wanted.value`;
// OR FAIL spares SQLite a statement journal: any failure rolls back the whole transaction anyway.
const insertRuns =
  "INSERT OR FAIL INTO runs (num, id, workflow, created_at, origin, status, wake_at, standing, start_key, fingerprint)";
const insertLabels = "INSERT OR FAIL INTO labels (label, created_at, run)";
const insertChunks = "INSERT OR FAIL INTO chunks (run, seq, end_seq, chunk)";
const updateStanding = "UPDATE OR FAIL runs SET status = ?, wake_at = ?, standing = ? WHERE num = ?";

const fenced: Refusal = { reason: "fenced" };

/** Every refusal is decided before anything of its change is written, so none needs a savepoint. */
export function commit(db: Connection, { changes, bytes }: Batch): Map<number, Refusal> {
  const ids = changes.map(([runId]) => runId);
  if (new Set(ids).size < ids.length) throw new RegraftError("internal", "a commit has two changes to one run");
  const refused = new Map<number, Refusal>();
  const newKeys = new Map<string, { runId: string; fingerprint: string }>();
  const runs: Cell[] = [];
  const labels: Cell[] = [];
  const chunks: Cell[] = [];
  let { lastNum, heads } = readHeads(db, ids);
  let offset = 0;

  for (const [index, [runId, epoch, seq, count, chunkEnd, standing, origin, extras]] of changes.entries()) {
    const chunk = bytes.subarray(offset, chunkEnd);
    offset = chunkEnd;
    const head = heads.get(index);
    if (epoch !== (head?.[1] ?? 0) || seq !== (head?.[2] ?? 0)) {
      refused.set(index, fenced);
      continue;
    }
    const key = head ? undefined : extras?.key;
    if (key) {
      const owner = newKeys.get(key.name) ?? keyOwner(db, key.name);
      if (owner) {
        refused.set(index, { reason: "duplicate", ...owner });
        continue;
      }
      newKeys.set(key.name, { runId, fingerprint: key.fingerprint });
    }

    const num = head?.[0] ?? ++lastNum;
    if (!head) {
      if (!origin || !standing) throw new RegraftError("internal", `new run ${runId} lacks its origin or standing`);
      const [workflow, createdAt, json, ...terms] = origin;
      runs.push(num, runId, workflow, createdAt, json, ...standing, key?.name ?? null, key?.fingerprint ?? null);
      for (const term of terms) labels.push(term, createdAt, num);
    } else if (standing) {
      db.run(updateStanding, [...standing, num]);
    }
    if (count > 0) chunks.push(num, seq, seq + count, chunk);
    if (extras) writeExtras(db, num, runId, extras);
  }

  db.insert(insertRuns, 10, runs);
  db.insert(insertLabels, 3, labels);
  db.insert(insertChunks, 4, chunks);
  return refused;
}

/** Where each of the runs that exist stands, by its index in `ids`. */
function readHeads(db: Connection, ids: readonly string[]): { lastNum: number; heads: Map<number, Head> } {
  const [[lastNum, json] = [0, "[]"]] = db.all<[number, string]>(selectHeads, [textList(ids)]);
  const found: [index: number, ...Head][] = JSON.parse(json);
  return { lastNum, heads: new Map(found.map(([index, ...head]) => [index, head])) };
}

function writeExtras(db: Connection, num: number, runId: string, extras: Extras): void {
  for (const value of extras.values ?? []) useValue(db, num, value);
  for (const interrupt of extras.interrupts ?? []) putInterrupt(db, interrupt);
  for (const id of extras.consumed ?? []) consume(db, runId, id);
  for (const grant of extras.grants ?? []) addGrant(db, grant);
  if (extras.permits) setPermits(db, num, extras.permits);
}

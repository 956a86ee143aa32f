/** "Rgft", in the file's header: what tells a store from any other SQLite file. */
export const applicationId = 0x52676674;

/**
 * A store at version N has had the first N of these applied. A new store runs them all, so it equals a migrated one.
 * A released migration never changes: add another.
 */
export const migrations: readonly string[] = [
  `
  CREATE TABLE runs (
    num INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    epoch INTEGER NOT NULL DEFAULT 0,
    workflow TEXT NOT NULL,
    created_at REAL NOT NULL,
    status TEXT NOT NULL,
    wake_at REAL,
    start_key TEXT,
    fingerprint TEXT,
    origin TEXT NOT NULL,
    standing TEXT NOT NULL
  ) STRICT;
  CREATE INDEX runs_by_status ON runs (status, created_at);
  CREATE INDEX runs_by_workflow ON runs (workflow, status, created_at);
  CREATE INDEX runs_by_wake ON runs (wake_at, id) WHERE wake_at IS NOT NULL;
  CREATE UNIQUE INDEX runs_by_key ON runs (start_key) WHERE start_key IS NOT NULL;

  CREATE TABLE labels (
    label TEXT NOT NULL,
    created_at REAL NOT NULL,
    run INTEGER NOT NULL,
    PRIMARY KEY (label, created_at, run)
  ) STRICT, WITHOUT ROWID;

  CREATE TABLE chunks (
    position INTEGER PRIMARY KEY,
    run INTEGER NOT NULL,
    seq INTEGER NOT NULL,
    end_seq INTEGER NOT NULL,
    chunk BLOB NOT NULL
  ) STRICT;
  CREATE INDEX chunks_by_run ON chunks (run, end_seq);

  CREATE TABLE blobs (
    hash TEXT NOT NULL UNIQUE,
    kept INTEGER NOT NULL,
    bytes BLOB NOT NULL
  ) STRICT;
  CREATE TABLE blob_uses (
    run INTEGER NOT NULL,
    hash TEXT NOT NULL,
    PRIMARY KEY (run, hash)
  ) STRICT, WITHOUT ROWID;
  CREATE INDEX blob_uses_by_hash ON blob_uses (hash);

  CREATE TABLE interrupts (
    id TEXT NOT NULL UNIQUE,
    run_id TEXT NOT NULL,
    open INTEGER NOT NULL,
    created_at REAL NOT NULL,
    body TEXT NOT NULL
  ) STRICT;
  CREATE INDEX interrupts_by_run ON interrupts (run_id, created_at, id);
  CREATE INDEX interrupts_by_time ON interrupts (created_at, id);
  CREATE INDEX interrupts_open ON interrupts (created_at, id) WHERE open;

  CREATE TABLE permits (
    run INTEGER PRIMARY KEY,
    list TEXT NOT NULL
  ) STRICT;

  CREATE TABLE grants (
    until REAL NOT NULL,
    body TEXT NOT NULL
  ) STRICT;
  CREATE INDEX grants_by_time ON grants (until);

  CREATE TABLE inbox (
    position INTEGER PRIMARY KEY,
    run_id TEXT NOT NULL,
    id TEXT NOT NULL,
    text TEXT,
    UNIQUE (run_id, id)
  ) STRICT;

  CREATE TABLE records (
    kind TEXT NOT NULL,
    key TEXT NOT NULL,
    version INTEGER NOT NULL,
    text TEXT NOT NULL,
    PRIMARY KEY (kind, key)
  ) STRICT, WITHOUT ROWID;
  `,
];

/** How many events the row of `runs` in the enclosing query has. Deriving it spares most commits a write to `runs`. */
export const runSeq = "(SELECT max(end_seq) FROM chunks WHERE run = runs.num)";

/** A label as the `labels` table has it. */
export function labelTerms(labels: Readonly<Record<string, string>>): string[] {
  return Object.entries(labels).map((pair) => JSON.stringify(pair));
}

import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { RegraftError } from "../../model/errors.ts";
import { createPrivateFile, makePrivate, syncPathSync } from "../private-files.ts";
import { connect, type Connection } from "./driver.ts";
import { inMemory } from "./protocol.ts";
import { applicationId, migrations as released } from "./schema.ts";

// A checkpoint after every 4 MB of log is short, and lets the log be overwritten, which syncs faster than growing it.
const writerSettings = `
  PRAGMA synchronous = FULL;
  PRAGMA fullfsync = ON;
  PRAGMA journal_mode = WAL;
  PRAGMA wal_autocheckpoint = 1000;
  PRAGMA journal_size_limit = 16777216;
  PRAGMA cache_size = -8192;
  PRAGMA temp_store = MEMORY;
`;

/** The one connection that writes and checkpoints, with the schema brought up to the last of `migrations`. */
export function openWriter(file: string, migrations: readonly string[]): Connection {
  if (file !== inMemory) prepareFile(file, migrations.length);
  const db = connect(file);
  try {
    const version = readVersion(db, file, migrations.length);
    // SQLite gives the log and its index the mode of the database.
    if (file !== inMemory) for (const suffix of ["", "-wal", "-shm"]) makePrivate(file + suffix);
    // It lets the file shrink, and can be chosen only while the file is empty.
    if (version === 0) db.exec("PRAGMA auto_vacuum = INCREMENTAL");
    db.exec(writerSettings);
    if (version === migrations.length) return db;
    if (version > 0) backUp(db, `${file}.v${version}.backup`);
    db.write(() => {
      // Read again under the write lock, in case another process has just migrated.
      for (const script of migrations.slice(readVersion(db, file, migrations.length))) db.exec(script);
      db.exec(`PRAGMA application_id = ${applicationId}; PRAGMA user_version = ${migrations.length}`);
    });
    return db;
  } catch (error) {
    db.close();
    throw error;
  }
}

export function openReader(file: string): Connection {
  return connect(`${pathToFileURL(file).href}?mode=ro`);
}

function prepareFile(file: string, latest: number): void {
  fs.mkdirSync(path.dirname(file), { recursive: true, mode: 0o700 });
  createPrivateFile(file);
  if (!fs.existsSync(`${file}-wal`)) return;
  // A connection that can write folds the log into the file as it closes, even one that only looked and refused.
  const db = openReader(file);
  try {
    readVersion(db, file, latest);
  } finally {
    db.close();
  }
}

/** 0 for an empty file. Throws `store_unreadable` for another program's, or a later release's. */
function readVersion(db: Connection, file: string, latest: number): number {
  const [[owner, version, objects] = [0, 0, 0]] = db.all<[number, number, number]>(
    "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version",
  );
  if (owner === 0 && version === 0 && objects === 0) return 0;
  if (owner !== applicationId) {
    throw new RegraftError(
      "store_unreadable",
      `${file} is not a Regraft store\n  move it away to start with an empty one`,
    );
  }
  if (version <= latest) return version;
  throw new RegraftError(
    "store_unreadable",
    `${file} has schema version ${version}, and this release of Regraft reads up to ${latest}\n` +
      "  upgrade Regraft, or restore the backup that the newer release left beside it",
  );
}

/** Throws `store_unreadable` unless `db` is a whole store that this release can open. It reads all of it. */
export function verify(db: Connection, file: string): void {
  if (readVersion(db, file, released.length) === 0) throw new RegraftError("store_unreadable", `${file} is empty`);
  const finding = db.all<[string]>("PRAGMA integrity_check(1)")[0]?.[0];
  if (finding !== "ok")
    throw new RegraftError("store_unreadable", `${file} is damaged: ${finding?.split("\n").at(-1)}`);
}

/** Writes the store as of one commit, without its free pages, to a private file. */
export function copyInto(db: Connection, file: string): void {
  fs.rmSync(file, { force: true });
  createPrivateFile(file);
  db.run("VACUUM INTO ?", [file]);
}

/** A file under the name `target` is always a whole backup, and on disk. */
function backUp(db: Connection, target: string): void {
  const draft = `${target}.partial`;
  try {
    copyInto(db, draft);
    syncPathSync(draft);
    fs.renameSync(draft, target);
    syncPathSync(path.dirname(target));
  } finally {
    fs.rmSync(draft, { force: true });
  }
}

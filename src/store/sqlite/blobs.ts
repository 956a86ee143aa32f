import type { StoredValue } from "../store.ts";
import type { Connection } from "./driver.ts";

/** Writes nothing, and so costs no fsync, for a value that is kept already. */
export function putValue(db: Connection, { hash, bytes }: StoredValue): void {
  db.run("INSERT INTO blobs VALUES (?, 1, ?) ON CONFLICT DO UPDATE SET kept = 1 WHERE NOT kept", [hash, bytes]);
}

export function useValue(db: Connection, run: number, { hash, bytes }: StoredValue): void {
  db.run("INSERT INTO blobs VALUES (?, 0, ?) ON CONFLICT DO NOTHING", [hash, bytes]);
  db.run("INSERT INTO blob_uses VALUES (?, ?) ON CONFLICT DO NOTHING", [run, hash]);
}

export function value(db: Connection, hash: string): Uint8Array | undefined {
  return db.all<[Uint8Array]>("SELECT bytes FROM blobs WHERE hash = ?", [hash])[0]?.[0];
}

/** Removes the values that only this run uses. */
export function releaseValues(db: Connection, run: number): void {
  db.run(
    `DELETE FROM blobs WHERE hash IN (SELECT hash FROM blob_uses WHERE run = ?1) AND NOT kept
     AND NOT EXISTS (SELECT 1 FROM blob_uses WHERE hash = blobs.hash AND run <> ?1)`,
    [run],
  );
  db.run("DELETE FROM blob_uses WHERE run = ?", [run]);
}

import type { RecordWrite, StoredRecord } from "../store.ts";
import type { Connection } from "./driver.ts";

export function records(db: Connection, kind: string, prefix = ""): StoredRecord[] {
  // No UTF-8 text has the byte FF, so it bounds every key that starts with the prefix.
  return db
    .all<[string, number, string]>(
      "SELECT key, version, text FROM records WHERE kind = ?1 AND key >= ?2 AND key < ?2 || x'ff' ORDER BY key",
      [kind, prefix],
    )
    .map(([key, version, text]) => ({ key, version, text }));
}

export function putRecord(db: Connection, { kind, key, version, text }: RecordWrite): boolean {
  const [row] = db.all<[number]>("SELECT version FROM records WHERE kind = ? AND key = ?", [kind, key]);
  if ((row?.[0] ?? 0) !== version) return false;
  if (text === undefined) db.run("DELETE FROM records WHERE kind = ? AND key = ?", [kind, key]);
  else db.run("REPLACE INTO records VALUES (?, ?, ?, ?)", [kind, key, version + 1, text]);
  return true;
}

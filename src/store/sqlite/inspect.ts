import fs from "node:fs";
import { pathToFileURL } from "node:url";
import { connect } from "./driver.ts";
import { openReader, verify } from "./open.ts";
import { migrations } from "./schema.ts";

/** Reads a whole store, which may be in use, and gives its schema's version. Throws if it is damaged or too new. */
export function inspectStore(file: string): { readonly version: number; readonly latest: number } {
  // With no log there is no writer, and an ordinary reader would make a log and leave it behind.
  const db = fs.existsSync(`${file}-wal`) ? openReader(file) : connect(`${pathToFileURL(file).href}?immutable=1`);
  try {
    verify(db, file);
    return { version: db.all<[number]>("PRAGMA user_version")[0]?.[0] ?? 0, latest: migrations.length };
  } finally {
    db.close();
  }
}

import fs from "node:fs";
import path from "node:path";
import { messageOf, RegraftError } from "../model/errors.ts";
import { dataFolder, lockDataFolder } from "./data-folder.ts";
import { syncPath } from "./private-files.ts";
import { openSqliteStore } from "./sqlite/index.ts";
import { isIntact } from "./sqlite/seal.ts";
import { startThread } from "./sqlite/thread.ts";
import type { Census, StoredRecord } from "./store.ts";

export interface Restored {
  /** The folder that has the store which was replaced, if there was one. */
  readonly replaced: string | undefined;
  readonly census: Census;
  /** The names of the tokens that now work. */
  readonly tokens: readonly string[];
  /** True if they are the backup's, because there was no store to take them from. */
  readonly tokensFromBackup: boolean;
}

const tokenKind = "token";

/** The tokens in force, unless the store is absent or cannot be read, which may be why it is being replaced. */
async function tokensIn(database: string): Promise<readonly StoredRecord[] | undefined> {
  if (!fs.existsSync(database)) return undefined;
  const thread = startThread(database, "reader");
  try {
    return await thread.call("records", [tokenKind]).catch(() => undefined);
  } finally {
    await thread.close();
  }
}

/** Puts `current` in place of the backup's tokens, so that one revoked since stays revoked. Gives their names. */
async function settleTokens(draft: string, current: readonly StoredRecord[] | undefined): Promise<string[]> {
  const store = await openSqliteStore(draft);
  try {
    const old = await store.records(tokenKind);
    if (current) {
      for (const { key, version } of old) await store.putRecord({ kind: tokenKind, key, version, text: undefined });
      for (const { key, text } of current) await store.putRecord({ kind: tokenKind, key, version: 0, text });
    }
    return (current ?? old).map(({ key }) => key);
  } finally {
    await store.close();
  }
}

/** Checks all of a backup, and writes it to `draft`. */
async function prepare(file: string, draft: string): Promise<Census> {
  const thread = startThread(file, "reader");
  try {
    if (!(await isIntact(file)))
      throw new RegraftError(
        "store_unreadable",
        `${file} is not a backup, or was cut short or changed since it was made`,
      );
    await thread.call("verify", [file]);
    await thread.call("copyInto", [draft]);
    return await thread.call("census", []);
  } catch (error) {
    if (!(error instanceof RegraftError) || error.code !== "store_unreadable") throw error;
    // The store's own advice is about a store that is in use.
    const [cause] = messageOf(error).split("\n");
    throw new RegraftError(
      error.code,
      `${cause}\n  nothing was restored; it takes a whole backup, from this release or an earlier one`,
    );
  } finally {
    await thread.close();
  }
}

/** The log goes with its database: it may hold the latest commits, and would damage any other. */
async function setAside(database: string): Promise<string | undefined> {
  const files = ["-shm", "-wal", ""].map((suffix) => database + suffix).filter((file) => fs.existsSync(file));
  if (files.length === 0) return undefined;
  const root = path.dirname(database);
  const folder = path.join(root, `replaced-${new Date().toISOString().replaceAll(/[-:]/g, "")}`);
  fs.mkdirSync(folder, { mode: 0o700 });
  for (const file of files) fs.renameSync(file, path.join(folder, path.basename(file)));
  await syncPath(folder);
  await syncPath(root);
  return folder;
}

/** Makes a backup the store of the project in `dir`. Throws `folder_locked` or `store_unreadable`, having changed nothing. */
export async function restoreStore(dir: string, file: string): Promise<Restored> {
  const { root, database } = dataFolder(dir);
  const draft = `${database}.copy`;
  const lock = await lockDataFolder(dir);
  try {
    const census = await prepare(path.resolve(file), draft);
    const current = await tokensIn(database);
    const tokens = await settleTokens(draft, current);
    await syncPath(draft);
    const replaced = await setAside(database);
    fs.renameSync(draft, database);
    await syncPath(root);
    return { census, replaced, tokens, tokensFromBackup: !current };
  } finally {
    fs.rmSync(draft, { force: true });
    await lock.release();
  }
}

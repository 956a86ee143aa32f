import path from "node:path";
import type { Store } from "../store.ts";
import { createBackups } from "./backup.ts";
import { packBatch, withoutPool } from "./batch.ts";
import { inMemory } from "./protocol.ts";
import { startThread, type StoreThread } from "./thread.ts";

/**
 * Opens the store in `file`, making or migrating it as needed; ":memory:" gives one that lasts until it is closed.
 * Throws `store_unreadable` for a later release's store, or a file that is not a store.
 */
export async function openSqliteStore(file: string): Promise<Store> {
  const location = file === inMemory ? file : path.resolve(file);
  const writer = startThread(location, "writer");
  try {
    await writer.call("open", []);
  } catch (error) {
    await writer.close();
    throw error;
  }

  // Reads that range over all runs get a thread of their own on first use, so that no commit waits for one.
  let reader: StoreThread | undefined;
  let closing: Promise<void> | undefined;
  const scanner = (): StoreThread =>
    closing || file === inMemory ? writer : (reader ??= startThread(location, "reader"));

  const backups = file === inMemory ? undefined : createBackups(location);

  async function close(): Promise<void> {
    // The writer goes last, since the last connection to close is the one that folds the log into the file.
    if (backups) await backups.close();
    if (reader) await reader.close();
    await writer.close();
  }

  return {
    async commit(changes) {
      const batch = packBatch(changes);
      return writer.call("commit", [batch], [batch.bytes.buffer]);
    },
    claim: (runId) => writer.call("claim", [runId]),
    deleteRuns: (runs) => writer.call("deleteRuns", [runs]),
    endedBefore: (status, time, limit) => scanner().call("endedBefore", [status, time, limit]),
    shrink: () => writer.call("shrink", []),
    census: () => scanner().call("census", []),
    ...(backups && { backup: () => backups.take() }),
    run: (runId) => writer.call("run", [runId]),
    keyOwner: (key) => writer.call("keyOwner", [key]),
    listRuns: (filter) => scanner().call("listRuns", [filter]),
    listInterrupts: (filter) => writer.call("listInterrupts", [filter]),
    due: (until, limit, after) => writer.call("due", [until, limit, after]),
    permits: () => writer.call("permits", []),
    grants: (now) => writer.call("grants", [now]),
    journal: (runId, afterSeq) => writer.call("journal", [runId, afterSeq]),
    feed: (cursor) => scanner().call("feed", [cursor]),
    feedEnd: () => writer.call("feedEnd", []),
    announce: (chunk) => writer.call("announce", [withoutPool(chunk)]),
    putValue: ({ hash, bytes }) => writer.call("putValue", [{ hash, bytes: withoutPool(bytes) }]),
    value: (hash) => writer.call("value", [hash]),
    records: (kind, prefix) => writer.call("records", [kind, prefix]),
    putRecord: (record) => writer.call("putRecord", [record]),
    post: (runId, command) => writer.call("post", [runId, command]),
    inbox: (runId) => writer.call("inbox", [runId]),
    close: () => (closing ??= close()),
  };
}

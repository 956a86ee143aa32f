import fs from "node:fs";
import { RegraftError } from "../../model/errors.ts";
import { sealed } from "./seal.ts";
import { startThread } from "./thread.ts";

export interface Backups {
  take(): AsyncIterable<Uint8Array>;
  /** Resolves once no copy is being made. */
  close(): Promise<void>;
}

const chunkBytes = 512 * 1024;

/** A copy that filled the disk would stop the commits too. */
async function checkRoom(file: string): Promise<void> {
  const [{ size }, { bavail, bsize }] = await Promise.all([fs.promises.stat(file), fs.promises.statfs(file)]);
  if (bavail * bsize > size) return;
  const need = `${Math.ceil(size / 1e6)} MB`;
  throw new RegraftError("unavailable", `a backup needs ${need} free beside ${file}, for its copy; make room there`);
}

/**
 * A copy is one read transaction, on a thread and a read-only connection of its own, so no commit waits for it. The
 * transaction ends before the first byte is sent, because the log cannot be folded past a reader, however slow.
 */
export function createBackups(file: string): Backups {
  const draft = `${file}.copy`;
  const discard = (): Promise<void> => fs.promises.rm(draft, { force: true });
  // A crash may have left one. They are made one at a time, so there is never more than one to find.
  let turn: Promise<unknown> = discard().catch(() => {});
  let closed = false;

  /** The file has no name by the time it is given, so its room comes back however the reading ends. */
  async function copy(): Promise<fs.promises.FileHandle> {
    if (closed) throw new RegraftError("unavailable", "the store is closed");
    await checkRoom(file);
    const thread = startThread(file, "reader");
    try {
      await thread.call("copyInto", [draft]);
      return await fs.promises.open(draft);
    } finally {
      await thread.close();
      await discard();
    }
  }

  return {
    async *take() {
      const copied = turn.then(copy);
      turn = copied.catch(() => {});
      yield* sealed((await copied).createReadStream({ highWaterMark: chunkBytes }));
    },
    async close() {
      closed = true;
      await turn;
    },
  };
}

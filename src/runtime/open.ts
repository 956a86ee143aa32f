import path from "node:path";
import { systemClock } from "../model/clock.ts";
import { dataFolder, lockDataFolder } from "../store/data-folder.ts";
import { createFileVault } from "../store/file-vault.ts";
import { openSqliteStore } from "../store/sqlite/index.ts";
import type { Store } from "../store/store.ts";
import { assemble } from "./assemble.ts";
import type { Runtime, RuntimeOptions } from "./runtime.ts";

export { restoreStore } from "../store/restore.ts";

/** Opens a project folder. Throws `folder_locked` if another process has it. */
export async function openRuntime(options: RuntimeOptions): Promise<Runtime> {
  const dir = path.resolve(options.dir);
  const lock = await lockDataFolder(dir);
  let store: Store | undefined;
  const release = async (): Promise<void> => {
    await store?.close();
    await lock.release();
  };
  try {
    const { database, secrets, cache } = dataFolder(dir);
    store = await openSqliteStore(database);
    const vault = createFileVault({ folder: secrets, env: process.env });
    const runtime = await assemble({
      ...options,
      dir,
      store,
      vault,
      cacheDir: cache,
      clock: options.clock ?? systemClock,
    });
    return { ...runtime, close: (grace) => runtime.close(grace).finally(release) };
  } catch (error) {
    await release();
    throw error;
  }
}

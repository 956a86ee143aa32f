import fs from "node:fs";
import { RegraftError } from "../model/errors.ts";
import { dataFolder } from "../store/data-folder.ts";

const period = 1000;

/**
 * Rejects once the open database is no longer the project's, as after `git clean -x`. Writes to it would go on
 * succeeding, and be lost at the exit, and the lock that keeps a second daemon out has gone with it.
 */
export function watchData(dir: string): { readonly lost: Promise<never>; close(): void } {
  const { database, root } = dataFolder(dir);
  const { ino } = fs.statSync(database);
  let timer: NodeJS.Timeout | undefined;
  const lost = new Promise<never>((_resolve, reject) => {
    const message = `${root} was deleted or moved while the daemon ran, so nothing more could be kept; start it again`;
    const look = (error: NodeJS.ErrnoException | null, now: fs.Stats): void => {
      if (error ? error.code === "ENOENT" : now.ino !== ino) reject(new RegraftError("unavailable", message));
    };
    timer = setInterval(() => fs.stat(database, look), period);
  });
  return { lost, close: () => clearInterval(timer) };
}

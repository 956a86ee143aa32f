import path from "node:path";
import type { FSWatcher } from "chokidar";
import type { Clock } from "../model/clock.ts";
import type { Logger } from "../model/logger.ts";
import { folderOf } from "./scan.ts";

/** Editors save in several steps, and a checkout writes many files: one look follows a burst. */
const burst = 50;
/** The watcher cannot see a network file system, or an imported file outside the two folders. */
export const rescanPeriod = 3000;
/** Loading chokidar would compete with the first runs. The look that follows its start covers the gap. */
const watcherDelay = 200;

export interface WatchOptions {
  readonly root: string;
  readonly clock: Clock;
  readonly logger: Logger;
  /** Something may have changed. */
  readonly onChange: () => void;
  readonly onPeriod: () => void;
}

/** Follows a project's folders, which need not exist yet. The result stops that. */
export function watchProject({ root, clock, logger, onChange, onPeriod }: WatchOptions): () => Promise<void> {
  let watcher: Promise<FSWatcher | void> | undefined;
  let settling: NodeJS.Timeout | undefined;
  const failed = (error: unknown): void =>
    logger.warn({ err: error }, `cannot watch for changes; they are noticed within ${rescanPeriod / 1000} s`);

  // The watcher's timers are real ones, as its events are: it works under a clock that stands still.
  const stirred = (): void => {
    settling ??= setTimeout(() => {
      settling = undefined;
      onChange();
    }, burst);
  };

  async function startWatcher(): Promise<FSWatcher> {
    const { watch } = await import("chokidar");
    const folders = Object.values(folderOf).map((folder) => path.join(root, folder));
    const ignored = (file: string): boolean =>
      /(^|[\\/])(\.[^.]|node_modules($|[\\/]))/.test(path.relative(root, file));
    return watch(folders, { ignored, ignoreInitial: true, followSymlinks: false })
      .on("all", stirred)
      .on("ready", stirred)
      .on("error", failed);
  }

  const starting = setTimeout(() => {
    watcher = startWatcher().catch(failed);
  }, watcherDelay);
  const tick = (): void => {
    cancelTick = clock.at(clock.now() + rescanPeriod, tick);
    onPeriod();
  };
  let cancelTick = clock.at(clock.now() + rescanPeriod, tick);

  return async () => {
    cancelTick();
    clearTimeout(starting);
    await (await watcher)?.close();
    clearTimeout(settling);
  };
}

import type { Clock } from "../model/clock.ts";
import type { Logger } from "../model/logger.ts";
import { createFolders, type Files } from "./folders.ts";
import type { LoadFile } from "./load-file.ts";
import { watchProject } from "./watch.ts";

/** Keeps the catalog in step with the project's folders. */
export interface Reloader {
  rescan(): Promise<void>;
  close(): Promise<void>;
}

export interface ReloaderOptions {
  readonly root: string;
  readonly watch: boolean;
  readonly load: LoadFile;
  readonly known: () => Files;
  readonly publish: (files: Files) => Promise<void>;
  readonly clock: Clock;
  readonly logger: Logger;
}

/** Resolves once the folders are loaded. */
export async function openReloader({
  root,
  watch,
  load,
  known,
  publish,
  clock,
  logger,
}: ReloaderOptions): Promise<Reloader> {
  const folders = createFolders({ root, load, clock, onLate: refreshSoon });
  let latest: Promise<unknown> = Promise.resolve();
  let queued: Promise<void> | undefined;
  let retry = false;
  let closed = false;

  /** Looks at the folders after the look under way, if any. Callers that arrive before it begins share it. */
  function refresh(): Promise<void> {
    if (queued) return queued;
    queued = latest.then(async () => {
      const retrying = retry;
      [queued, retry] = [undefined, false];
      if (closed) return;
      const before = known();
      const files = await folders.look(before, retrying);
      if (files !== before && !closed) await publish(files);
    });
    latest = queued.catch(() => undefined);
    return queued;
  }

  function refreshSoon(): void {
    refresh().catch((error: unknown) => logger.error({ err: error }, "cannot store changed workflows and plugins"));
  }

  async function rescan(): Promise<void> {
    await refresh();
    // The second round is for a file that changed while an older version of it was loading.
    for (let round = 0; round < 2; round++) {
      const work = folders.pending() ?? queued;
      if (!work) return;
      await work;
      await refresh();
    }
  }

  async function close(): Promise<void> {
    closed = true;
    folders.close();
    await latest;
  }

  await rescan().catch(async (error: unknown) => {
    await close();
    throw error;
  });
  if (!watch) return { rescan, close };

  const onPeriod = (): void => {
    retry = true;
    refreshSoon();
  };
  const unwatch = watchProject({ root, clock, logger, onChange: refreshSoon, onPeriod });
  return {
    rescan,
    async close() {
      await Promise.all([unwatch(), close()]);
    },
  };
}

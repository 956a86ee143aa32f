import { messageOf, RegraftError } from "../../model/errors.ts";
import { discardAbandoned } from "../bundle/materialise.ts";
import type { Runner } from "../call-table.ts";
import type { Bundle, Manifest } from "../host.ts";
import type { RunnerSetting } from "../local-runner.ts";
import { startPluginProcess, type PluginProcess } from "./plugin-process.ts";

/** The child processes of a host. */
export interface ProcessPool {
  /** The process that a version's calls share, started if need be. */
  shared(code: string): PluginProcess;
  /** A new process, for one call. */
  alone(code: string): Runner;
  inspect(bundle: Bundle): Promise<Manifest>;
  retire(code: string): void;
  close(): Promise<void>;
}

/** A folder of a hundred scripts must not become a hundred processes, neither at once nor to stay. */
const inspectionsAtOnce = 4;
const keptAfterInspection = 8;

export function createProcessPool(setting: RunnerSetting): ProcessPool {
  const { clock, logger, patience } = setting;
  const all = new Set<PluginProcess>();
  const shared = new Map<string, PluginProcess>();
  const waitingToInspect: (() => void)[] = [];
  let inspecting = 0;
  let sweeper: NodeJS.Timeout | undefined;
  let closed = false;

  function sweep(): void {
    for (const running of all) if (clock.now() - (running.idleSince() ?? Infinity) >= patience.idle) running.retire();
  }

  function start(code: string, inspected?: Bundle): PluginProcess {
    if (!sweeper) {
      sweeper = setInterval(sweep, patience.idle / 4).unref();
      discardAbandoned(setting.cacheDir).catch((error: unknown) => logger.warn({}, messageOf(error)));
    }
    const started = startPluginProcess(code, setting, inspected);
    all.add(started);
    void started.gone.finally(() => {
      all.delete(started);
      if (shared.get(code) === started) shared.delete(code);
    });
    return started;
  }

  async function inspect(bundle: Bundle): Promise<Manifest> {
    if (closed) throw new RegraftError("unavailable", "Regraft is stopping");
    const started = start(bundle.code, bundle);
    const manifest = await started.loaded;
    if (closed) throw new RegraftError("unavailable", "Regraft is stopping");
    if (manifest instanceof RegraftError) throw manifest;
    if (shared.size >= keptAfterInspection || shared.get(bundle.code)?.takesCalls()) started.retire();
    else shared.set(bundle.code, started);
    return manifest;
  }

  return {
    shared(code) {
      const running = shared.get(code);
      if (running?.takesCalls()) return running;
      const started = start(code);
      shared.set(code, started);
      return started;
    },
    alone(code) {
      const started = start(code);
      started.retire();
      return started;
    },
    async inspect(bundle) {
      if (inspecting < inspectionsAtOnce) inspecting++;
      else await new Promise<void>((resolve) => waitingToInspect.push(resolve));
      try {
        return await inspect(bundle);
      } finally {
        const next = waitingToInspect.shift();
        if (next) next();
        else inspecting--;
      }
    },
    retire(code) {
      shared.get(code)?.retire();
      // One that went on taking calls might never be idle, and would keep the settings that it started with.
      shared.delete(code);
    },
    async close() {
      closed = true;
      clearInterval(sweeper);
      await Promise.all([...all].map((running) => running.close()));
    },
  };
}

import { RegraftError } from "../model/errors.ts";
import { hasEnded, type RunStanding, type RunView } from "../model/views.ts";
import type { Abort } from "./engine.ts";
import type { Waiter } from "./resident.ts";

/** Those who wait for runs to end. They outlast a run's stay in memory. */
export interface Watchers {
  watch(runId: string, orAttention: boolean, signal: Abort | undefined): Promise<RunView>;
  /** Whether anyone waits for a run that stands so. */
  want(runId: string, standing: () => RunStanding): boolean;
  tell(view: RunView): void;
  fail(runId: string, error: unknown): void;
  failAll(error: unknown): void;
}

interface Watcher extends Waiter<RunView> {
  readonly orAttention: boolean;
}

export function satisfies({ status, needsAttention }: RunStanding, orAttention: boolean): boolean {
  return hasEnded(status) || (orAttention && needsAttention);
}

export function createWatchers(): Watchers {
  const byRun = new Map<string, readonly Watcher[]>();

  function take(runId: string, which: (watcher: Watcher) => boolean): readonly Watcher[] {
    const all = byRun.get(runId) ?? [];
    const rest = all.filter((watcher) => !which(watcher));
    if (rest.length > 0) byRun.set(runId, rest);
    else byRun.delete(runId);
    return all.filter(which);
  }

  function fail(runId: string, error: unknown): void {
    for (const watcher of take(runId, () => true)) watcher.reject(error);
  }

  return {
    watch: (runId, orAttention, signal) =>
      new Promise((resolve, reject) => {
        const watcher = { orAttention, resolve, reject };
        byRun.set(runId, [...(byRun.get(runId) ?? []), watcher]);
        signal?.(() => {
          if (take(runId, (other) => other === watcher).length > 0)
            reject(new RegraftError("cancelled", "the caller stopped waiting"));
        });
      }),
    want(runId, standing) {
      return byRun.get(runId)?.some((watcher) => satisfies(standing(), watcher.orAttention)) ?? false;
    },
    tell(view) {
      for (const watcher of take(view.id, ({ orAttention }) => satisfies(view, orAttention))) watcher.resolve(view);
    },
    fail,
    failAll(error) {
      for (const runId of byRun.keys()) fail(runId, error);
    },
  };
}

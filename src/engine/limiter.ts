import type { Clock } from "../model/clock.ts";
import type { Limit } from "../model/workflow.ts";
import type { Permit } from "../store/store.ts";

/** Hands out places under the limits that hold across runs, first come first served for each key. */
export interface Limiter {
  /** Takes note of all that a run now holds or waits for. */
  update(runId: string, permits: readonly Permit[]): void;
  /** Takes note of what the store has, before anything else. */
  restore(permits: readonly (Permit & { readonly runId: string })[]): void;
  /** Looks again at every queue. */
  serveAll(): void;
  stop(): void;
}

interface Claimant {
  readonly runId: string;
  readonly node: number;
}

interface Queue {
  limit: Limit;
  readonly holders: Set<string>;
  readonly waiting: Map<string, Claimant>;
  /** The times of the latest grants, for a rate. */
  readonly grants: number[];
  cancelTimer: (() => void) | undefined;
}

/** `grant` returns false for a run that this process does not carry, which keeps its place. */
export function createLimiter(clock: Clock, grant: (claimant: Claimant, key: string) => boolean): Limiter {
  const queues = new Map<string, Queue>();
  const byRun = new Map<string, readonly Permit[]>();

  function serve(key: string, queue: Queue): void {
    const { limit, holders, waiting, grants } = queue;
    const { concurrency = Infinity, rate } = limit;
    const now = clock.now();
    while (rate && (grants[0] ?? Infinity) + rate.per <= now) grants.shift();
    for (const [id, claimant] of waiting) {
      if (holders.size >= concurrency || (rate && grants.length >= rate.count)) break;
      if (!grant(claimant, key)) continue;
      waiting.delete(id);
      holders.add(id);
      if (rate) grants.push(now);
    }
    queue.cancelTimer?.();
    queue.cancelTimer =
      rate && grants[0] !== undefined ? clock.at(grants[0] + rate.per, () => serve(key, queue)) : undefined;
    if (!queue.cancelTimer && holders.size + waiting.size === 0) queues.delete(key);
  }

  function queueOf({ key, limit }: Permit): Queue {
    const queue = queues.get(key) ?? {
      limit: {},
      holders: new Set(),
      waiting: new Map(),
      grants: [],
      cancelTimer: undefined,
    };
    queue.limit = JSON.parse(limit);
    queues.set(key, queue);
    return queue;
  }

  const idOf = (runId: string, { node, since }: Permit): string => `${runId}:${node}:${since}`;

  function note(runId: string, permit: Permit): void {
    const { holders, waiting } = queueOf(permit);
    const id = idOf(runId, permit);
    const claimant = { runId, node: permit.node };
    if (permit.held) holders.add(id);
    // Its grant may have been lost with a failed commit, and a second one does no harm.
    else if (holders.has(id)) grant(claimant, permit.key);
    else waiting.set(id, claimant);
  }

  return {
    update(runId, permits) {
      const before = byRun.get(runId) ?? [];
      const kept = new Set(permits.map((permit) => idOf(runId, permit) + permit.key));
      for (const permit of before.filter((old) => !kept.has(idOf(runId, old) + old.key))) {
        queues.get(permit.key)?.holders.delete(idOf(runId, permit));
        queues.get(permit.key)?.waiting.delete(idOf(runId, permit));
      }
      for (const permit of permits) note(runId, permit);
      if (permits.length > 0) byRun.set(runId, permits);
      else byRun.delete(runId);
      for (const key of new Set([...before, ...permits].map((permit) => permit.key))) {
        const queue = queues.get(key);
        if (queue) serve(key, queue);
      }
    },
    restore(permits) {
      for (const permit of permits) {
        note(permit.runId, permit);
        byRun.set(permit.runId, [...(byRun.get(permit.runId) ?? []), permit]);
      }
    },
    serveAll: () => queues.forEach((queue, key) => serve(key, queue)),
    stop() {
      for (const queue of queues.values()) queue.cancelTimer?.();
    },
  };
}

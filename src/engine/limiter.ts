import type { Clock } from "../model/clock.ts";
import type { Limit } from "../model/workflow.ts";
import type { Grant, Permit } from "../store/store.ts";

/** Hands out places under the limits that hold across runs, first come first served for each key. */
export interface Limiter {
  /** Takes note of all that a run now holds or waits for. */
  update(runId: string, permits: readonly Permit[]): void;
  /** Takes note of what the store has, before anything else. */
  restore(permits: readonly (Permit & { readonly runId: string })[], grants: readonly Grant[]): void;
  /** Looks again at every queue. */
  serveAll(): void;
  stop(): void;
}

/** A place for a node, or with 0 for the run. Under a rate it counts `until` that time. */
export interface Place {
  readonly runId: string;
  readonly node: number;
  readonly key: string;
  readonly until: number | undefined;
}

type Claim = Permit & { readonly runId: string };

interface Queue {
  limit: Limit;
  /** When the claim that brought `limit` was made. Runs of several versions share a queue, and the newest claim decides. */
  since: number;
  readonly holders: Set<string>;
  readonly waiting: Map<string, Claim>;
  /** When each of the latest grants stops counting against the rate. */
  readonly expiries: number[];
  cancelTimer: (() => void) | undefined;
}

const idOf = ({ runId, node, since, key }: Claim): string => `${runId}:${node}:${since}:${key}`;

/** `give` returns false for a run that this process does not carry, which keeps its place in the queue. */
export function createLimiter(clock: Clock, give: (place: Place) => boolean): Limiter {
  const queues = new Map<string, Queue>();
  const byRun = new Map<string, Map<string, Claim>>();

  const offer = ({ runId, node, key }: Claim, { limit: { rate } }: Queue): boolean =>
    give({ runId, node, key, until: rate && clock.now() + rate.per });

  function serve(key: string): void {
    const queue = queueOf(key);
    const { limit, holders, waiting, expiries } = queue;
    const { concurrency = Infinity, rate } = limit;
    const now = clock.now();
    while ((expiries[0] ?? Infinity) <= now) expiries.shift();
    for (const [id, claim] of waiting) {
      if (holders.size >= concurrency || (rate && expiries.length >= rate.count)) break;
      if (!offer(claim, queue)) continue;
      waiting.delete(id);
      holders.add(id);
      if (rate) expiries.push(now + rate.per);
    }
    queue.cancelTimer?.();
    queue.cancelTimer = expiries[0] === undefined ? undefined : clock.at(expiries[0], () => serve(key));
    if (!queue.cancelTimer && holders.size + waiting.size === 0) queues.delete(key);
  }

  function queueOf(key: string): Queue {
    let queue = queues.get(key);
    if (!queue) {
      queue = { limit: {}, since: 0, holders: new Set(), waiting: new Map(), expiries: [], cancelTimer: undefined };
      queues.set(key, queue);
    }
    return queue;
  }

  function enter(id: string, claim: Claim): void {
    const queue = queueOf(claim.key);
    if (claim.since >= queue.since) [queue.limit, queue.since] = [JSON.parse(claim.limit), claim.since];
    if (claim.held) {
      queue.waiting.delete(id);
      queue.holders.add(id);
    }
    // Its grant may have been lost with a failed commit, and a second one does no harm.
    else if (queue.holders.has(id)) offer(claim, queue);
    else queue.waiting.set(id, claim);
  }

  return {
    update(runId, permits) {
      const before = byRun.get(runId);
      if (!before && permits.length === 0) return;
      const after = new Map(permits.map((permit) => ({ ...permit, runId })).map((claim) => [idOf(claim), claim]));
      const changed = new Set<string>();
      for (const [id, { key, held }] of before ?? []) {
        // A claim that waits again within the same millisecond is a new one.
        if (after.has(id) && (!held || after.get(id)?.held)) continue;
        queueOf(key).holders.delete(id);
        queueOf(key).waiting.delete(id);
        changed.add(key);
      }
      for (const [id, claim] of after) {
        if (claim.held && before?.get(id)?.held) continue;
        enter(id, claim);
        changed.add(claim.key);
      }
      if (after.size > 0) byRun.set(runId, after);
      else byRun.delete(runId);
      changed.forEach(serve);
    },
    restore(claims, grants) {
      for (const { key, until } of grants) queueOf(key).expiries.push(until);
      for (const claim of claims) {
        enter(idOf(claim), claim);
        byRun.set(claim.runId, (byRun.get(claim.runId) ?? new Map<string, Claim>()).set(idOf(claim), claim));
      }
    },
    serveAll: () => [...queues.keys()].forEach(serve),
    stop() {
      for (const queue of queues.values()) queue.cancelTimer?.();
    },
  };
}

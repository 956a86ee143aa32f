import { RegraftError } from "../../model/errors.ts";
import type { WorkerMessage } from "../../model/workers.ts";
import type { Job } from "./job.ts";

/** Time is counted in pings, so a daemon that was itself held up does not take its workers for silent. */
export const pingsInLease = 4;

/** A call that takes up one of a worker's places. */
interface Lease {
  /** Absent for a claim: a call from before a restart of the daemon, which no run has asked for again yet. */
  job: Job | undefined;
  /** Pings since a heartbeat last listed it or, for a claim, since it was made. */
  missed: number;
  /** `pings` counts from when the worker was told. */
  cancelled?: { readonly reason: string; pings: number };
}

/** The calls that one worker has, by their ids. */
export class Leases {
  readonly #leases = new Map<string, Lease>();
  readonly #send: (message: WorkerMessage) => void;
  readonly #lost: (job: Job, how: string) => void;

  constructor(send: (message: WorkerMessage) => void, lost: (job: Job, how: string) => void) {
    this.#send = send;
    this.#lost = lost;
  }

  get size(): number {
    return this.#leases.size;
  }

  /** Whether a run waits for any of them. */
  get awaited(): boolean {
    return [...this.#leases.values()].some(({ job, cancelled }) => job && !cancelled);
  }

  isClaim(id: string): boolean {
    const lease = this.#leases.get(id);
    return lease !== undefined && !lease.job && !lease.cancelled;
  }

  /** The job, if its result is still wanted. */
  job(id: string): Job | undefined {
    const lease = this.#leases.get(id);
    return lease?.cancelled ? undefined : lease?.job;
  }

  /** With no job, it is a claim. */
  grant(id: string, job?: Job): void {
    this.#leases.set(id, { job, missed: 0 });
  }

  cancel(id: string, reason: string): void {
    const lease = this.#leases.get(id) ?? { job: undefined, missed: 0 };
    this.#leases.set(id, lease);
    lease.cancelled ??= { reason, pings: 0 };
    this.#send({ case: "cancel", value: { callId: id, reason: lease.cancelled.reason } });
  }

  /** The worker has finished the call. */
  release(id: string): void {
    const lease = this.#leases.get(id);
    this.#leases.delete(id);
    if (lease?.cancelled) stop(lease);
  }

  renew(ids: readonly string[]): void {
    for (const id of ids) {
      const lease = this.#leases.get(id);
      if (lease && !this.isClaim(id)) lease.missed = 0;
    }
  }

  /** The worker has no calls but `ids`. It is told again of each that is cancelled, or not its own. */
  keepOnly(ids: readonly string[], how: string): void {
    const kept = new Set(ids);
    for (const [id, lease] of this.#leases) if (!kept.has(id)) this.#lose(id, lease, how);
    for (const id of kept)
      if (!this.job(id) && !this.isClaim(id)) this.cancel(id, "the call is no longer this worker's");
  }

  /** A ping is due. */
  age(): void {
    for (const [id, lease] of this.#leases) {
      // A call that goes on regardless keeps its place, but holds up the next attempt for one lease only.
      if (lease.cancelled && ++lease.cancelled.pings === pingsInLease) stop(lease);
      if (++lease.missed < pingsInLease) continue;
      if (!this.isClaim(id)) this.#lose(id, lease, "stopped listing the call in its heartbeats");
      else {
        lease.missed = 0;
        this.cancel(id, "no run has asked for the call since Regraft restarted");
      }
    }
  }

  #lose(id: string, lease: Lease, how: string): void {
    this.release(id);
    if (lease.job && !lease.cancelled) this.#lost(lease.job, how);
  }
}

function stop({ job, cancelled }: Lease): void {
  job?.end({ error: new RegraftError("cancelled", cancelled?.reason ?? "") });
}

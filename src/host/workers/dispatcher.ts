import { RegraftError } from "../../model/errors.ts";
import { createBacklog } from "./backlog.ts";
import { idempotencyKeyIn, isIdOf, type Job, newCallId, sizeOf } from "./job.ts";
import type { RemoteWorker } from "./remote-worker.ts";

/** Decides which worker gets which job. */
export interface Dispatcher {
  submit(job: Job): void;
  /** Notes the calls that a worker brings back after a restart of the daemon, for the jobs that will ask for them. */
  claim(worker: RemoteWorker, callIds: readonly string[]): void;
  /** Hands out waiting jobs, for as long as a worker has room. */
  match(): void;
  /** Gives the waiting jobs that no connected worker can take back to their runs, which wait without a slot. */
  returnStranded(): void;
  serves(tool: string): boolean;
}

export interface Fleet {
  readonly workers: ReadonlyMap<string, RemoteWorker>;
  readonly draining: boolean;
  /** A call of the worker's has become a claim. */
  parked(worker: RemoteWorker): void;
}

export function createDispatcher(fleet: Fleet): Dispatcher {
  const backlog = createBacklog();
  /** By idempotency key. Only the workers from before a restart add to it. */
  const claims = new Map<string, { readonly worker: RemoteWorker; readonly id: string }[]>();
  const offering = (tool: string): RemoteWorker[] => [...fleet.workers.values()].filter((each) => each.offers(tool));
  const serves = (tool: string): boolean => offering(tool).some(({ connected }) => connected);

  function lease(worker: RemoteWorker, id: string, job: Job): void {
    const { signal } = job.ctx;
    backlog.remove(job);
    worker.leases.grant(id, job);
    job.taken();
    signal.addEventListener("abort", () => {
      if (worker.leases.job(id) !== job) return;
      if (!fleet.draining) return worker.leases.cancel(id, signal.reason.message);
      // The worker goes on with it, and brings it to the next daemon.
      worker.leases.grant(id);
      job.end({ error: signal.reason });
      fleet.parked(worker);
    });
  }

  function reattach(job: Job): void {
    const { call } = job;
    const standing = claims.get(call.idempotencyKey)?.filter(({ worker, id }) => worker.leases.isClaim(id)) ?? [];
    claims.delete(call.idempotencyKey);
    const same = standing.find(({ worker, id }) => isIdOf(id, worker.terms, call));
    for (const claim of standing) {
      if (claim === same) lease(claim.worker, claim.id, job);
      else claim.worker.leases.cancel(claim.id, "the step has been started again since Regraft restarted");
    }
  }

  function hand(worker: RemoteWorker, job: Job): void {
    const { name, messageBytes } = worker.terms;
    const size = sizeOf(job.call);
    if (size > messageBytes) {
      const fix = "raise the limit of its gRPC client and its max_message_bytes, or pass a path in place of the data";
      const message = `the call takes about ${size} bytes, and worker "${name}" accepts ${messageBytes}; ${fix}`;
      backlog.remove(job);
      return job.end({ error: Object.assign(new RegraftError("too_large", message), { permanent: true }) });
    }
    const id = newCallId(worker.terms, job.call);
    lease(worker, id, job);
    worker.send({ case: "call", value: { ...job.call, id } });
  }

  function handOutOne(): boolean {
    for (const job of backlog.heads()) {
      const candidates = offering(job.call.tool);
      // A worker that is expected back may be executing this very job.
      if (candidates.some(({ expected }) => expected)) continue;
      const most = Math.max(...candidates.map(({ room }) => room));
      const worker = candidates.find(({ room }) => room > 0 && room === most);
      if (!worker) continue;
      hand(worker, job);
      return true;
    }
    return false;
  }

  function match(): void {
    while (!fleet.draining && handOutOne());
  }

  function giveBack(job: Job): void {
    const message = fleet.draining ? "Regraft is stopping" : `no worker offers "${job.call.tool}" now`;
    backlog.remove(job);
    job.end({ kind: "lost", crashed: false, unsent: true, message });
  }

  return {
    submit(job) {
      const { signal } = job.ctx;
      if (fleet.draining || !serves(job.call.tool)) return giveBack(job);
      backlog.add(job);
      signal.addEventListener("abort", () => backlog.remove(job) && job.end({ error: signal.reason }));
      reattach(job);
      match();
    },
    claim(worker, callIds) {
      for (const id of callIds) {
        const key = idempotencyKeyIn(id);
        worker.leases.grant(id);
        claims.set(key, [...(claims.get(key) ?? []), { worker, id }]);
        const job = backlog.find(key);
        if (job) reattach(job);
      }
    },
    match,
    returnStranded() {
      const tools = backlog.heads().map(({ call }) => call.tool);
      const stranded = new Set(tools.filter((tool) => fleet.draining || !serves(tool)));
      if (stranded.size > 0) for (const job of backlog.all()) if (stranded.has(job.call.tool)) giveBack(job);
    },
    serves,
  };
}

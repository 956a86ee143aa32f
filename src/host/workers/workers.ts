import { formatDuration } from "../../model/duration.ts";
import { RegraftError } from "../../model/errors.ts";
import {
  workerKey,
  type WorkerMessage,
  type WorkerName,
  type WorkerTerms,
  type WorkerView,
} from "../../model/workers.ts";
import type { RunnerSetting } from "../local-runner.ts";
import { createDispatcher } from "./dispatcher.ts";
import type { Ending, HeldCall, Loss } from "./job.ts";
import { RemoteWorker, type WorkerEvents } from "./remote-worker.ts";
import { createRemoteTools, type RemoteTools } from "./tools.ts";

/** What a worker may say. Each throws `unavailable` when the worker should connect, or say it again shortly. */
export interface WorkerCalls {
  heartbeat(worker: WorkerName, callIds: readonly string[]): void;
  /** Nothing if the call is not that worker's, or is no longer wanted. */
  held(worker: WorkerName, callId: string): HeldCall | undefined;
  /** Whether the result was wanted. If so, it is on disk. */
  finish(worker: WorkerName, callId: string, result: Exclude<Ending, Loss>): Promise<boolean>;
  list(): WorkerView[];
}

/** A host's remote workers. */
export interface Workers extends WorkerCalls, RemoteTools {
  /** Holds back the tools of the `last` daemon's workers, until each is back or its lease is over. Call it once. */
  open(last: readonly WorkerTerms[], left: (worker: WorkerName) => void): void;
  /** `callIds` are those that the worker still has. The stream lasts until `signal` aborts, or throws why it ended. */
  connect(terms: WorkerTerms, callIds: readonly string[], signal: AbortSignal): AsyncIterable<WorkerMessage>;
  /** Whether a worker that offers the tool is connected. */
  serves(tool: string): boolean;
  /** Hands out no more calls, and ends each worker's stream once no run waits for it. */
  drain(): void;
  /** Ends every stream and timer. */
  close(): void;
}

export interface WorkerHost {
  readonly workers: Workers;
}

const unavailable = (message: string): RegraftError => new RegraftError("unavailable", message);
const stopping = (): RegraftError => unavailable("Regraft is stopping; connect again");

export function createWorkers(setting: RunnerSetting): Workers {
  const { clock, logger } = setting;
  const workers = new Map<string, RemoteWorker>();
  const fleet = { workers, draining: false, parked: settle };
  const dispatcher = createDispatcher(fleet);
  const tools = createRemoteTools(setting, dispatcher.submit);
  let onLeft: ((worker: WorkerName) => void) | undefined;

  function remove(worker: RemoteWorker, how: string): void {
    const { name, token } = worker.terms;
    workers.delete(workerKey(worker.terms));
    worker.close(unavailable(`worker "${name}" ${how}; connect again, and answer each ping with Heartbeat`));
    logger[worker.leases.size > 0 ? "warn" : "info"]({ worker: name, token }, `worker ${how}`);
    worker.leases.keepOnly([], how);
    onLeft?.(worker.terms);
  }

  /** Follows any change to a worker. */
  function settle(worker: RemoteWorker): void {
    if (fleet.draining && !worker.leases.awaited) worker.disconnect(stopping());
    const idle = !worker.connected && !worker.expected && worker.leases.size === 0;
    if (idle && workers.get(workerKey(worker.terms)) === worker) remove(worker, "left");
    dispatcher.returnStranded();
    dispatcher.match();
  }

  const events: WorkerEvents = {
    clock,
    lost: ({ terms }, job, how) => job.end({ kind: "lost", crashed: false, message: `worker "${terms.name}" ${how}` }),
    expired(worker) {
      remove(worker, `was silent for ${formatDuration(worker.terms.lease)}`);
      settle(worker);
    },
    changed: settle,
  };

  /** The worker, once it is known whether a run wants the call. */
  function holder(name: WorkerName, callId: string): RemoteWorker | undefined {
    const worker = workers.get(workerKey(name));
    if (worker?.expected || worker?.leases.isClaim(callId))
      throw unavailable("the call is from before a restart; list it in TakeCalls, and send this again shortly");
    return worker;
  }

  return {
    ...tools,
    open(last, left) {
      onLeft = left;
      for (const terms of last)
        workers.set(workerKey(terms), Object.assign(new RemoteWorker(terms, events), { expected: true }));
    },
    connect(terms, callIds, signal) {
      if (fleet.draining) throw stopping();
      const worker = workers.get(workerKey(terms)) ?? new RemoteWorker(terms, events);
      workers.set(workerKey(terms), worker);
      const taken = `another worker has connected as "${terms.name}"; give each a name of its own`;
      worker.disconnect(new RegraftError("duplicate_id", taken));
      const messages = worker.connect(terms, signal);
      if (worker.expected) dispatcher.claim(worker, callIds);
      worker.expected = false;
      worker.leases.keepOnly(callIds, "connected again without the call");
      logger.info({ worker: terms.name, token: terms.token, tools: terms.tools }, "worker connected");
      settle(worker);
      return messages;
    },
    heartbeat(name, callIds) {
      const worker = workers.get(workerKey(name));
      if (!worker || worker.expected) throw unavailable(`worker "${name.name}" is not connected; call TakeCalls`);
      worker.heartbeat(callIds);
    },
    held: (name, callId) => holder(name, callId)?.leases.job(callId)?.ctx,
    async finish(name, callId, result) {
      const worker = holder(name, callId);
      if (!worker) return false;
      const job = worker.leases.job(callId);
      worker.leases.release(callId);
      const stored = job?.finish(result);
      // The next call does not wait for the disk.
      settle(worker);
      return stored ?? false;
    },
    list: () =>
      [...workers.values()].map(({ terms, connected, leases }) => ({ ...terms, connected, calls: leases.size })),
    serves: dispatcher.serves,
    drain() {
      fleet.draining = true;
      workers.forEach(settle);
    },
    close() {
      fleet.draining = true;
      onLeft = undefined;
      for (const worker of workers.values()) worker.close(stopping());
    },
  };
}

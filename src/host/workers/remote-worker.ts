import { Readable } from "node:stream";
import type { Clock } from "../../model/clock.ts";
import type { WorkerMessage, WorkerTerms } from "../../model/workers.ts";
import type { Job } from "./job.ts";
import { Leases, pingsInLease } from "./leases.ts";

export interface WorkerEvents {
  readonly clock: Clock;
  /** `how` goes on from the worker's name. */
  lost(worker: RemoteWorker, job: Job, how: string): void;
  /** It has been silent for its whole lease. */
  expired(worker: RemoteWorker): void;
  /** Its stream or its leases may have changed by themselves. */
  changed(worker: RemoteWorker): void;
}

/** The daemon's side of one worker. It outlasts the worker's streams, for as long as its lease runs. */
export class RemoteWorker {
  readonly leases: Leases;
  /** True for one that was there when the daemon last stopped, until it connects. */
  expected = false;
  #terms: WorkerTerms;
  #tools: ReadonlySet<string>;
  readonly #events: WorkerEvents;
  #stream: Readable | undefined;
  #missed = 0;
  #stopTimer: (() => void) | undefined;

  constructor(terms: WorkerTerms, events: WorkerEvents) {
    this.#terms = terms;
    this.#tools = new Set(terms.tools);
    this.#events = events;
    this.leases = new Leases(
      (message) => this.send(message),
      (job, how) => events.lost(this, job, how),
    );
    this.#arm();
  }

  get terms(): WorkerTerms {
    return this.#terms;
  }

  get connected(): boolean {
    return this.#stream !== undefined;
  }

  /** How many more calls it can be given now. */
  get room(): number {
    return this.#stream ? this.#terms.capacity - this.leases.size : 0;
  }

  offers(tool: string): boolean {
    return this.#tools.has(tool);
  }

  /** Opens a stream, which lasts until `signal` aborts or `disconnect` is called. */
  connect(terms: WorkerTerms, signal: AbortSignal): AsyncIterable<WorkerMessage> {
    // What waits in it is bounded by the worker's capacity.
    const stream = new Readable({ objectMode: true, read() {} }).on("error", () => {});
    this.#terms = terms;
    this.#tools = new Set(terms.tools);
    this.#stream = stream;
    this.#missed = 0;
    this.#arm();
    this.send({ case: "ping", value: {} });
    signal.addEventListener("abort", () => {
      if (this.#stream !== stream) return;
      this.#stream = undefined;
      stream.push(null);
      this.#events.changed(this);
    });
    return stream;
  }

  disconnect(reason: Error): void {
    this.#stream?.destroy(reason);
    this.#stream = undefined;
  }

  send(message: WorkerMessage): void {
    this.#stream?.push(message);
  }

  heartbeat(callIds: readonly string[]): void {
    this.#missed = 0;
    this.leases.renew(callIds);
  }

  close(reason: Error): void {
    this.#stopTimer?.();
    this.disconnect(reason);
  }

  #arm(): void {
    const { clock } = this.#events;
    this.#stopTimer?.();
    this.#stopTimer = clock.at(clock.now() + this.#terms.lease / pingsInLease, () => {
      if (++this.#missed === pingsInLease) return this.#events.expired(this);
      this.#arm();
      this.leases.age();
      this.send({ case: "ping", value: {} });
      this.#events.changed(this);
    });
  }
}

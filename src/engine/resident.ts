import type { Entry } from "../gen/regraft/journal/v1/journal_pb.ts";
import type { Call } from "../host/host.ts";
import type { Effect, Report } from "../kernel/protocol.ts";
import type { Run } from "../kernel/state/run.ts";
import type { InterruptView } from "../model/views.ts";
import type { Grant, RunChange } from "../store/store.ts";
import { Timeline } from "./timeline.ts";

export interface Waiter<T> {
  resolve(value: T): void;
  reject(error: unknown): void;
}

/** The decisions of one run that share a commit, and all that waits for it. */
export interface Batch {
  readonly entries: Entry[];
  readonly effects: Effect[];
  /** What user code reported in it, which cannot be had again if the commit fails. */
  readonly reports: Report[];
  readonly waiters: Waiter<void>[];
  grants?: Grant[];
  /** The interrupts that it changes, known once its commit begins. */
  interrupts?: readonly InterruptView[];
}

/** What is kept of a run while it is read again. */
interface Setback {
  /** The batch that was being committed, which may or may not be on disk. */
  readonly doubtful: Batch | undefined;
  /** What user code has reported since that batch. */
  readonly reports: Report[];
}

export interface Attempt {
  readonly dispatch: number;
  readonly call: Call;
  /** True for a function and its inline steps, which replay rebuilds. */
  readonly replayable: boolean;
}

/** A run that this process is carrying. */
export class Resident {
  /** How many of its events are in the store. */
  storedSeq: number;
  /** What the store's row says of it. */
  stored: RunChange["standing"];
  key: RunChange["key"];
  /** What has been decided since its last commit began. */
  open: Batch | undefined;
  committing: Batch | undefined;
  /** How many deliveries wait for a commit, which no later one may overtake. */
  queuedDeliveries = 0;
  /** By node. */
  readonly attempts = new Map<number, Attempt>();
  timer: { readonly at: number; readonly cancel: () => void } | undefined;
  /** Set while its memory cannot be trusted and is being read again. */
  setback: Setback | undefined;
  /** How many times in a row it has had to be read again. */
  reloads = 0;
  /** The messages of the internal errors that it has met. */
  readonly bugs: string[] = [];
  /** False once it has left memory. */
  present = true;

  constructor(
    public run: Run,
    public epoch: number,
    storedSeq: number,
    readonly timeline = new Timeline(),
  ) {
    this.storedSeq = storedSeq;
  }

  get id(): string {
    return this.run.id;
  }

  /** Whether user code is working for it, or has reported something that is yet to be recorded. */
  get isAtWork(): boolean {
    const { run, setback, attempts } = this;
    if (!setback) return run.dispatched.size > run.idle.size;
    return attempts.size + setback.reports.length + (setback.doubtful?.reports.length ?? 0) > 0;
  }

  /** Takes the run as it has been read again. */
  replace(run: Run, epoch: number): void {
    this.run = run;
    this.epoch = epoch;
    this.storedSeq = run.seq;
    this.stored = this.setback = this.timer = undefined;
  }
}

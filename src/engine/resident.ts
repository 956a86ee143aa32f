import type { Entry } from "../gen/regraft/journal/v1/journal_pb.ts";
import type { Call } from "../host/host.ts";
import type { Command, Effect } from "../kernel/protocol.ts";
import type { Run } from "../kernel/state/run.ts";
import type { RunChange } from "../store/store.ts";

export interface Waiter<T> {
  resolve(value: T): void;
  reject(error: unknown): void;
}

/** The decisions of one run that share a commit, and all that waits for it. */
export interface Batch {
  readonly entries: Entry[];
  readonly effects: Effect[];
  /** What user code reported in it, which cannot be had again if the commit fails. */
  readonly reports: Command[];
  readonly waiters: Waiter<void>[];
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
  /** Set while its memory cannot be trusted and is being read again: the reports that wait for that. */
  backlog: Command[] | undefined;
  /** How many times in a row it has had to be read again. */
  setbacks = 0;
  /** False once it has left memory. */
  present = true;

  constructor(
    public run: Run,
    public epoch: number,
    storedSeq: number,
  ) {
    this.storedSeq = storedSeq;
  }

  get id(): string {
    return this.run.id;
  }
}

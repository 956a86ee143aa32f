import type { InterruptFilter, RunFilter, RunOrigin, RunStanding, RunStatus, RunSummary } from "../model/views.ts";

/**
 * Where runs are kept. A write resolves once it is on disk, and a read sees every write that has resolved. A write
 * that rejects (`unavailable`) may or may not have happened, but never in part. Lists are in a stable order.
 */
export interface Store {
  /**
   * Writes many runs' changes in one transaction. The result has the refused ones, by their index in `changes`; a
   * refused change leaves no trace, and does not fail the rest. A run appears at most once.
   */
  commit(changes: readonly RunChange[]): Promise<ReadonlyMap<number, Refusal>>;
  /** Takes a run over, so that changes under an earlier epoch are refused. Undefined if there is no such run. */
  claim(runId: string): Promise<Claim | undefined>;
  /** Removes those of the runs that are still at their `seq`, with all that only they use, and gives their ids. */
  deleteRuns(runs: readonly RunHead[]): Promise<string[]>;
  /** Runs of a status that have not changed since before `time`, earliest start first. */
  endedBefore(status: RunStatus, time: number, limit: number): Promise<RunHead[]>;
  /** Gives a little of the room that deletions have freed back to the system. True while there is more to give. */
  shrink(): Promise<boolean>;
  census(): Promise<Census>;
  /** The bytes of a file with the whole store as of one commit. Absent from a store that has its own tools for that. */
  readonly backup?: (() => AsyncIterable<Uint8Array>) | undefined;

  run(runId: string): Promise<(RunSummary & { readonly seq: number }) | undefined>;
  /** The run that a start key belongs to. */
  keyOwner(key: string): Promise<KeyOwner | undefined>;
  /** Newest first. Run ids sort by the time of their start. */
  listRuns(filter: RunFilter): Promise<RunSummary[]>;
  /** Oldest first. */
  listInterrupts(filter: InterruptFilter): Promise<InterruptRow[]>;
  /** The runs whose `wakeAt` is at most `until`, earliest first and then by id, going on after `after`. */
  due(until: number, limit: number, after?: Wake): Promise<Wake[]>;
  /** Every run's permits, in the order of `since`. */
  permits(): Promise<(Permit & { readonly runId: string })[]>;
  /** The grants that still count at a time, in the order of `until`. */
  grants(now: number): Promise<Grant[]>;

  /** A run's next chunks, from the one that holds event `afterSeq + 1`: about 1 MiB of them, and none only at the end. */
  journal(runId: string, afterSeq: number): Promise<StoredChunk[]>;
  /** The next chunks of all runs in commit order, paged likewise. "" is the beginning. A cursor that it never gave is `invalid_request`. */
  feed(cursor: string): Promise<(StoredChunk & { readonly runId: string; readonly cursor: string })[]>;
  /** The cursor after the last chunk of the feed. */
  feedEnd(): Promise<string>;
  /** Adds a chunk that belongs to no run to the feed. It has the run id "" and the `seq` 0. */
  announce(chunk: Uint8Array): Promise<void>;

  /** Keeps a definition or a bundle for good. */
  putValue(value: StoredValue): Promise<void>;
  value(hash: string): Promise<Uint8Array | undefined>;

  /** Small documents, such as tokens: those of a kind whose key starts with `prefix`, by key. */
  records(kind: string, prefix?: string): Promise<StoredRecord[]>;
  /** Sets a record, or with no `text` removes it. False unless its version is `version`, which is 0 for an absent one. */
  putRecord(record: RecordWrite): Promise<boolean>;

  /** Leaves a command for the daemon that owns a run. Posting an id again changes nothing. */
  post(runId: string, command: PostedCommand): Promise<void>;
  /** A run's commands that no commit has consumed, in the order of posting. */
  inbox(runId: string): Promise<PostedCommand[]>;

  close(): Promise<void>;
}

/** What one commit does to one run. */
export interface RunChange {
  readonly runId: string;
  /** From `claim`, or 0 for a run that this process created and nobody has claimed. */
  readonly epoch: number;
  /** How many events the run must have already: 0 for a new one. */
  readonly seq: number;
  /** How many events `chunk` adds. With none, only the rows change and `chunk` is not kept. */
  readonly count: number;
  readonly chunk: Uint8Array;
  /** Given when `seq` is 0. */
  readonly origin?: RunOrigin | undefined;
  /** For a new run, a key that no other run may have. It is freed when the run is deleted. */
  readonly key?: { readonly name: string; readonly fingerprint: string } | undefined;
  /** Absent when neither it nor `wakeAt` has changed. Given when `seq` is 0. */
  readonly standing?: (RunStanding & { readonly wakeAt: number | null }) | undefined;
  /** Large values that the chunk points to. Each is stored once, and kept while any run uses it. */
  readonly values?: readonly StoredValue[] | undefined;
  /** New and changed interrupts. */
  readonly interrupts?: readonly InterruptRow[] | undefined;
  /** If given, all the permits that the run now holds or waits for. */
  readonly permits?: readonly Permit[] | undefined;
  /** They outlast the run. Those that no longer count when a later one is made may be dropped. */
  readonly grants?: readonly Grant[] | undefined;
  /** The ids of the inbox commands that this change carries out. */
  readonly consumed?: readonly string[] | undefined;
}

export type Refusal = { readonly reason: "fenced" } | ({ readonly reason: "duplicate" } & KeyOwner);

export interface KeyOwner {
  readonly runId: string;
  readonly fingerprint: string;
}

export interface RunHead {
  readonly runId: string;
  /** How many events it has. */
  readonly seq: number;
}

/** What is unfinished in a store, and its size. */
export interface Census {
  readonly runs: Readonly<Record<"queued" | "running" | "waiting" | "paused", number>>;
  readonly openInterrupts: number;
  readonly awaitedPermits: number;
  readonly bytes: number;
}

export interface Claim {
  readonly epoch: number;
  readonly seq: number;
}

/** When a run next needs its daemon: 0 while it has work in hand. */
export interface Wake {
  readonly runId: string;
  readonly wakeAt: number;
}

export interface StoredChunk {
  /** How many events of its run come before it. */
  readonly seq: number;
  readonly chunk: Uint8Array;
}

export interface StoredValue {
  readonly hash: string;
  readonly bytes: Uint8Array;
}

export interface InterruptRow {
  readonly id: string;
  readonly runId: string;
  readonly open: boolean;
  readonly createdAt: number;
  /** JSON text, which the store does not read. */
  readonly body: string;
}

/** A node's place under a limit across runs. */
export interface Permit {
  readonly key: string;
  readonly node: number;
  /** False while it waits. */
  readonly held: boolean;
  readonly since: number;
  /** JSON text of the limit, which the store does not read. */
  readonly limit: string;
}

/** A start that was let through `at` some time, and counts against its key's rate `until` another. */
export interface Grant {
  readonly key: string;
  readonly at: number;
  readonly until: number;
}

export interface StoredRecord {
  readonly key: string;
  readonly version: number;
  readonly text: string;
}

export interface RecordWrite {
  readonly kind: string;
  readonly key: string;
  readonly version: number;
  readonly text?: string;
}

export interface PostedCommand {
  readonly id: string;
  readonly text: string;
}

import type { Entry } from "../gen/regraft/journal/v1/journal_pb.ts";
import type { Host } from "../host/host.ts";
import { decide } from "../kernel/decide.ts";
import type { Command, Decision, Surroundings } from "../kernel/protocol.ts";
import type { Run } from "../kernel/state/run.ts";
import { nextTimer } from "../kernel/state/timers.ts";
import { runView, standingOf } from "../kernel/views.ts";
import type { Clock } from "../model/clock.ts";
import { RegraftError } from "../model/errors.ts";
import type { Logger } from "../model/logger.ts";
import type { KeyOwner, Store } from "../store/store.ts";
import { markStored, permitsOf } from "./changes.ts";
import { entryOf } from "./codec.ts";
import { createCommitter, type Part } from "./committer.ts";
import type { Definitions } from "./definitions.ts";
import { createPerformer } from "./effects.ts";
import { foldJournal, unknownRun } from "./journal.ts";
import type { LessonBook } from "./lesson-book.ts";
import type { Limiter } from "./limiter.ts";
import { Resident } from "./resident.ts";
import { stopping, type Subscribers } from "./subscribers.ts";
import type { Watchers } from "./watchers.ts";

export interface DriverParts {
  readonly store: Store;
  readonly host: Host;
  readonly clock: Clock;
  readonly logger: Logger;
  readonly around: Surroundings;
  readonly definitions: Definitions;
  readonly lessons: LessonBook;
  readonly limiter: Limiter;
  readonly subscribers: Subscribers;
  readonly watchers: Watchers;
  /** Told of each run's part of a commit, once it is on disk. */
  committed(run: Run, entries: readonly Entry[]): void;
}

/** A new run's start key belongs to another run. */
export class KeyTaken extends Error {
  constructor(readonly owner: KeyOwner) {
    super("the start key is taken");
  }
}

/** The loop at the centre: a command, the kernel's decision, its commit, and only then its effects. */
export class Driver {
  readonly residents = new Map<string, Resident>();
  readonly #parts: DriverParts;
  readonly #loading = new Map<string, Promise<Resident>>();
  readonly #committer;
  readonly #performer;
  #onCommit: (() => void) | undefined;
  #stopped = false;

  constructor(parts: DriverParts) {
    const { store, watchers } = parts;
    this.#parts = parts;
    this.#performer = createPerformer({ ...parts, report: (resident, command) => this.report(resident, command) });
    this.#committer = createCommitter(store, {
      closing: ({ run }) => (watchers.want(run.id, () => standingOf(run)) ? runView(run) : undefined),
      committed: (part) => this.#committed(part),
      failed: ({ resident }, error) => this.#distrust(resident, error),
      refused: ({ resident }, refusal) =>
        this.#discard(
          resident,
          refusal.reason === "duplicate"
            ? new KeyTaken(refusal)
            : new RegraftError("unavailable", `run ${resident.id} was deleted or taken over`),
        ),
    });
  }

  /** Takes on a run that is not in the store yet. */
  admit(run: Run, decision: Decision, inherited?: readonly Entry[]): Resident {
    const resident = new Resident(run, 0, 0);
    this.residents.set(run.id, resident);
    for (const entry of inherited ?? []) this.#committer.batchOf(resident).entries.push(entry);
    this.#record(resident, decision);
    return resident;
  }

  /** Takes a run over from the store, unless it is in memory. */
  async adopt(runId: string): Promise<Resident> {
    let resident = this.residents.get(runId);
    while (!resident?.present) {
      if (this.#stopped) throw stopping();
      const loading = this.#loading.get(runId) ?? this.#load(runId).finally(() => this.#loading.delete(runId));
      this.#loading.set(runId, loading);
      await loading;
      resident = this.residents.get(runId);
    }
    return resident;
  }

  /** Applies a command. A refusal is thrown. The run is ahead of the store until `durable` resolves. */
  apply(resident: Resident, command: Command): void {
    if (resident.backlog)
      throw new RegraftError("unavailable", `run ${resident.id} cannot be changed until the store can write again`);
    try {
      this.#record(resident, decide(resident.run, command, this.#parts.clock.now(), this.#parts.around));
    } catch (error) {
      if (!(error instanceof RegraftError)) this.#distrust(resident, error);
      throw error;
    }
  }

  /** Applies a command that nobody is waiting on. */
  report(resident: Resident, command: Command): void {
    if (!resident.present) return;
    const precious =
      command.type === "ended" || command.type === "logged" || command.type === "charge" || command.type === "reserve";
    if (resident.backlog) return precious ? void resident.backlog.push(command) : undefined;
    try {
      this.apply(resident, command);
      if (precious && command.type !== "reserve") resident.open?.reports.push(command);
    } catch (error) {
      if (!resident.backlog) this.#distrust(resident, error);
    }
  }

  durable(resident: Resident): Promise<void> {
    return this.#committer.durable(resident);
  }

  /** Lets a run leave memory. What it has decided is still committed, but has no effects. */
  evict(resident: Resident, reason: string): void {
    resident.present = false;
    resident.timer?.cancel();
    if (resident.attempts.size > 0) this.#performer.abortAll(resident, reason);
    this.residents.delete(resident.id);
  }

  /** Waits until no user code is at work or `grace` has passed, commits what is left, and lets go of every run. */
  async stop(grace: number): Promise<void> {
    const { clock } = this.#parts;
    const deadline = clock.now() + grace;
    const isAtWork = ({ run }: Resident): boolean => run.dispatched.size > run.idle.size;
    while (clock.now() < deadline && [...this.residents.values()].some(isAtWork)) {
      let cancel: (() => void) | undefined;
      await new Promise<void>((resolve) => (cancel = clock.at(deadline, (this.#onCommit = resolve))));
      cancel?.();
    }
    this.#stopped = true;
    await Promise.allSettled(this.#loading.values());
    const residents = [...this.residents.values()];
    for (const resident of residents) this.evict(resident, "Regraft is stopping");
    await Promise.allSettled(residents.map((resident) => this.durable(resident)));
  }

  #record(resident: Resident, { at, events, effects }: Decision): void {
    const batch = this.#committer.batchOf(resident);
    if (events.length > 0) batch.entries.push(entryOf(at, events));
    let early = 0;
    for (const effect of effects) {
      const ahead = effect.type === "deliver" && effect.early && resident.queuedDeliveries === 0;
      if (ahead && resident.attempts.get(effect.node)?.dispatch === effect.dispatch) {
        this.#performer.perform(resident, effect);
        early++;
        continue;
      }
      if (effect.type === "deliver") resident.queuedDeliveries++;
      batch.effects.push(effect);
    }
    if (early > 0 && early === effects.length) this.#committer.eventually();
    else this.#committer.soon();
  }

  #committed({ resident, batch, change, interrupts, view }: Part): void {
    const { subscribers, watchers, limiter } = this.#parts;
    resident.committing = undefined;
    for (const effect of batch.effects) {
      if (effect.type === "deliver") resident.queuedDeliveries--;
      if (resident.present) this.#performer.perform(resident, effect);
    }
    if (change) {
      resident.storedSeq += change.count;
      resident.stored = change.standing ?? resident.stored;
      resident.setbacks = 0;
      if (change.permits) limiter.update(resident.id, change.permits);
      subscribers.committed(resident.id, interrupts);
    }
    for (const waiter of batch.waiters) waiter.resolve();
    if (view) watchers.tell(view);
    this.#parts.committed(resident.run, batch.entries);
    this.#onCommit?.();
    if (resident.run.ended && !resident.open) this.evict(resident, "the run has ended");
    else if (resident.run.unfinished) this.report(resident, { type: "advance" });
    else if (resident.present) this.#setTimer(resident);
  }

  /** A timer that turns out to be early costs one empty decision, so it is only ever moved forward. */
  #setTimer(resident: Resident): void {
    const at = nextTimer(resident.run)?.at;
    if (at === undefined || (resident.timer && resident.timer.at <= at)) return;
    resident.timer?.cancel();
    const cancel = this.#parts.clock.at(at, () => {
      resident.timer = undefined;
      this.report(resident, { type: "advance" });
    });
    resident.timer = { at, cancel };
  }

  async #read(runId: string): Promise<{ run: Run; epoch: number }> {
    const claim = await this.#parts.store.claim(runId);
    if (!claim) throw unknownRun(runId);
    const run = await foldJournal(this.#parts, runId);
    markStored(run);
    return { run, epoch: claim.epoch };
  }

  async #load(runId: string): Promise<Resident> {
    const { run, epoch } = await this.#read(runId);
    const resident = new Resident(run, epoch, run.seq);
    this.residents.set(runId, resident);
    this.#goOn(resident, []);
    return resident;
  }

  /** Picks up from the journal. The attempts that still execute, or whose reports are at hand, are not repeated. */
  #goOn(resident: Resident, reports: readonly Command[]): void {
    const executing = [...resident.attempts].map(([node, { dispatch }]) => ({ node, dispatch }));
    this.report(resident, {
      type: "recover",
      alive: [...executing, ...reports.filter((report) => report.type === "ended")],
    });
    for (const report of reports) this.report(resident, report);
    for (const { node, dispatch } of executing) {
      const current = resident.run.nodes[node - 1];
      if (!current?.live || current.dispatch !== dispatch)
        this.#performer.perform(resident, { type: "abort", node, reason: "it was superseded" });
    }
    if (resident.run.extras) this.#parts.limiter.update(resident.id, permitsOf(resident.run));
  }

  /** Takes a run's uncommitted batches from it, and refuses those who wait for them. */
  #abandonBatches(resident: Resident, error: unknown): Command[] {
    const batches = [resident.committing, resident.open].filter((batch) => batch !== undefined);
    resident.committing = resident.open = undefined;
    resident.queuedDeliveries = 0;
    for (const waiter of batches.flatMap((batch) => batch.waiters)) waiter.reject(error);
    return batches.flatMap((batch) => batch.reports);
  }

  #discard(resident: Resident, error: unknown): void {
    this.#abandonBatches(resident, error);
    this.#parts.watchers.fail(resident.id, error);
    this.evict(resident, "the run is no longer carried here");
  }

  /** Memory is ahead of the store, or in doubt. The run is read again from its journal as soon as that works. */
  #distrust(resident: Resident, error: unknown): void {
    const { logger, clock, watchers } = this.#parts;
    if (!resident.present) return void this.#abandonBatches(resident, error);
    if (resident.setbacks === 0)
      logger.error({ err: error, run: resident.id }, "a run could not go on, and will be read again");
    resident.backlog = [...this.#abandonBatches(resident, error), ...(resident.backlog ?? [])];
    if (resident.storedSeq === 0) watchers.fail(resident.id, error);
    this.#performer.abortAll(
      resident,
      "the run is being read again",
      (node) => resident.attempts.get(node)?.replayable ?? false,
    );
    resident.timer?.cancel();
    const at = clock.now() + Math.min(50 * 2 ** resident.setbacks++, 5000);
    resident.timer = { at, cancel: clock.at(at, () => void this.#reload(resident)) };
  }

  async #reload(resident: Resident): Promise<void> {
    try {
      const { run, epoch } = await this.#read(resident.id);
      const reports = resident.backlog ?? [];
      Object.assign(resident, {
        run,
        epoch,
        storedSeq: run.seq,
        stored: undefined,
        backlog: undefined,
        timer: undefined,
      });
      this.#parts.subscribers.committed(resident.id);
      this.#goOn(resident, reports);
    } catch (error) {
      if (error instanceof RegraftError && error.code === "unknown_run") this.#discard(resident, error);
      else this.#distrust(resident, error);
    }
  }
}

import type { Entry } from "../gen/regraft/journal/v1/journal_pb.ts";
import type { Host } from "../host/host.ts";
import { decide } from "../kernel/decide.ts";
import type { Command, Decision, Report, Surroundings } from "../kernel/protocol.ts";
import type { Run } from "../kernel/state/run.ts";
import { nextTimer } from "../kernel/state/timers.ts";
import { runView, standingOf } from "../kernel/views.ts";
import type { Clock } from "../model/clock.ts";
import { RegraftError } from "../model/errors.ts";
import type { Logger } from "../model/logger.ts";
import type { Store } from "../store/store.ts";
import { entryOf } from "./codec.ts";
import { createCommitter, type Part } from "./committer.ts";
import type { Definitions } from "./definitions.ts";
import { createPerformer } from "./effects.ts";
import { claimRun } from "./journal.ts";
import type { LessonBook } from "./lesson-book.ts";
import type { Limiter } from "./limiter.ts";
import type { Observer } from "./observer.ts";
import { hasCode, KeyTaken, stopping } from "./refusals.ts";
import { createRepair } from "./repair.ts";
import { type Batch, Resident } from "./resident.ts";
import type { Subscribers } from "./subscribers.ts";
import { Timeline } from "./timeline.ts";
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
  readonly observers: readonly Observer[];
  /** Told of each run that has a part in a commit, once that is on disk. */
  committed(run: Run): void;
}

const none: readonly Report[] = [];

/** The loop at the centre: a command, the kernel's decision, its commit, and only then its effects. */
export class Driver {
  readonly residents = new Map<string, Resident>();
  /** The runs that a bug or damage keeps from going on, which nothing but a request loads again. */
  readonly shelved = new Set<string>();
  readonly #parts: DriverParts;
  readonly #loading = new Map<string, Promise<void>>();
  readonly #committer;
  readonly #performer;
  readonly #repair;
  #onChange: (() => void) | undefined;
  #stopped = false;

  constructor(parts: DriverParts) {
    const { store, watchers, observers } = parts;
    const report = this.report.bind(this);
    this.#parts = parts;
    this.#performer = createPerformer({ ...parts, report, durable: (resident) => this.durable(resident) });
    this.#repair = createRepair({
      ...parts,
      performer: this.#performer,
      report,
      announce: (resident, batch) => {
        resident.timeline.take(resident.run, batch.entries, observers);
        this.#announce(resident, batch);
      },
      evict: (resident, reason) => this.evict(resident, reason),
      shelve: (runId, error) => this.#shelve(runId, error),
    });
    this.#committer = createCommitter(store, {
      closing: ({ run }) => (watchers.want(run.id, () => standingOf(run)) ? runView(run) : undefined),
      wrote: (milliseconds, succeeded) => observers.forEach((observer) => observer.wrote?.(milliseconds, succeeded)),
      committed: (part) => this.#committed(part),
      failed: (resident, error) => this.#repair.distrust(resident, error),
      broke: (resident, error) => this.#repair.blame(resident, error),
      refused: (resident, refusal) =>
        this.#repair.discard(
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

  /** Whether a run is going on here, or is being read in order to. The store's row may not show that yet. */
  carries(runId: string): boolean {
    const resident = this.residents.get(runId);
    return resident ? !resident.run.ended : this.#loading.has(runId);
  }

  /** Applies a command. A refusal is thrown. The run is ahead of the store until `durable` resolves. */
  apply(resident: Resident, command: Command): void {
    if (resident.setback)
      throw new RegraftError("unavailable", `run ${resident.id} is being read again from the store; try again shortly`);
    try {
      this.#decide(resident, command);
      if (command.type === "resume" || command.type === "cancel") resident.bugs.length = 0;
    } catch (error) {
      if (!(error instanceof RegraftError)) this.#repair.distrust(resident, error);
      throw error;
    }
  }

  /** Applies a command that nobody is waiting on. `reports` are what it has that cannot be had again. */
  report(resident: Resident, command: Command, reports = none): void {
    if (!resident.present) return;
    try {
      if (!resident.setback) this.#decide(resident, command);
    } catch (error) {
      this.#repair.blame(resident, error);
    }
    for (const report of reports) (resident.setback ?? resident.open)?.reports.push(report);
  }

  durable(resident: Resident): Promise<void> {
    return this.#committer.durable(resident);
  }

  /** Lets a run leave memory. What it has decided is still committed, but has no effects. */
  evict(resident: Resident, reason: string): void {
    resident.present = false;
    resident.timer?.cancel();
    if (resident.attempts.size > 0) this.#performer.abortAll(resident, reason);
    if (this.residents.get(resident.id) === resident) this.residents.delete(resident.id);
    this.#onChange?.();
  }

  /** Waits until no user code is at work or `grace` has passed, commits what is left, and lets go of every run. */
  async stop(grace: number): Promise<void> {
    const { clock } = this.#parts;
    const deadline = clock.now() + grace;
    this.#parts.host.drain();
    while (clock.now() < deadline && [...this.residents.values()].some((resident) => resident.isAtWork)) {
      let cancel: (() => void) | undefined;
      await new Promise<void>((resolve) => (cancel = clock.at(deadline, (this.#onChange = resolve))));
      cancel?.();
    }
    this.#stopped = true;
    await Promise.allSettled(this.#loading.values());
    const residents = [...this.residents.values()];
    for (const resident of residents) this.evict(resident, "Regraft is stopping");
    await Promise.allSettled(residents.map((resident) => this.durable(resident)));
  }

  #decide(resident: Resident, command: Command): void {
    const decision = decide(resident.run, command, this.#parts.clock.now(), this.#parts.around);
    this.#record(resident, decision);
    if (command.type === "permit" && command.until !== undefined && decision.events.length > 0)
      (this.#committer.batchOf(resident).grants ??= []).push({
        key: command.key,
        at: decision.at,
        until: command.until,
      });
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

  #committed({ resident, batch, change, view }: Part): void {
    const { watchers, limiter, observers } = this.#parts;
    resident.committing = undefined;
    if (change) {
      resident.storedSeq += change.count;
      resident.stored = change.standing ?? resident.stored;
      if (change.count > 0) resident.reloads = 0;
    }
    for (const waiter of batch.waiters) waiter.resolve();
    resident.timeline.take(resident.run, batch.entries, observers);
    for (const effect of batch.effects) {
      if (effect.type === "deliver") resident.queuedDeliveries--;
      if (resident.present) this.#performer.perform(resident, effect);
    }
    if (change?.permits) limiter.update(resident.id, change.permits);
    if (view) watchers.tell(view);
    this.#announce(resident, batch);
    this.#onChange?.();
    if (!resident.present) return;
    if (resident.run.ended && !resident.open) this.evict(resident, "the run has ended");
    else if (resident.run.unfinished) this.report(resident, { type: "advance" });
    else this.#setTimer(resident);
  }

  #announce({ run }: Resident, { entries, interrupts }: Batch): void {
    if (entries.length > 0) this.#parts.subscribers.committed(run.id, interrupts);
    this.#parts.committed(run);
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

  async #load(runId: string): Promise<void> {
    const timeline = new Timeline();
    const recall = (entries: Entry[], run: Run): void => timeline.take(run, entries, []);
    const { run, epoch } = await claimRun(this.#parts, runId, recall).catch((error: unknown) => {
      if (!hasCode(error, "unavailable") && !hasCode(error, "unknown_run")) this.#shelve(runId, error);
      throw error;
    });
    const resident = new Resident(run, epoch, run.seq, timeline);
    this.shelved.delete(runId);
    this.residents.set(runId, resident);
    this.#repair.pickUp(resident, none);
  }

  #shelve(runId: string, error: unknown): void {
    this.shelved.add(runId);
    this.#parts.logger.error({ err: error, run: runId }, "a run cannot go on, and is left until it is asked for");
  }
}

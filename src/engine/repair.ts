import type { Command, Effect, Report } from "../kernel/protocol.ts";
import type { Clock } from "../model/clock.ts";
import { messageOf, RegraftError } from "../model/errors.ts";
import type { Logger } from "../model/logger.ts";
import type { Store } from "../store/store.ts";
import { permitsOf } from "./changes.ts";
import type { Definitions } from "./definitions.ts";
import { awaits, type Performer } from "./effects.ts";
import { claimRun, ownEventCount } from "./journal.ts";
import type { Limiter } from "./limiter.ts";
import { hasCode } from "./refusals.ts";
import type { Batch, Resident } from "./resident.ts";
import type { Watchers } from "./watchers.ts";

/** Brings a run's memory back in line with its journal, after a commit or a decision has failed. */
export interface Repair {
  /** Goes on from the journal. The attempts that still execute, or whose reports are at hand, are not repeated. */
  pickUp(resident: Resident, reports: readonly Report[]): void;
  /** Memory is ahead of the store, or in doubt. The run is read again as soon as that works. */
  distrust(resident: Resident, error: unknown): void;
  /** The same for a bug, which would come again: the run gets one more try, and is then paused. */
  blame(resident: Resident, error: unknown): void;
  /** Gives a run up, with all that was decided for it and is not on disk. */
  discard(resident: Resident, error: unknown): void;
}

interface Dependencies {
  readonly store: Store;
  readonly definitions: Definitions;
  readonly clock: Clock;
  readonly logger: Logger;
  readonly limiter: Limiter;
  readonly watchers: Watchers;
  readonly performer: Performer;
  report(resident: Resident, command: Command, reports?: readonly Report[]): void;
  /** Tells those who follow a run of a batch that is on disk. */
  announce(resident: Resident, batch: Batch): void;
  evict(resident: Resident, reason: string): void;
  shelve(runId: string, error: unknown): void;
}

const bugsBeforePause = 2;
const bugsBeforeShelving = 4;
const longestDelay = 5000;

/** Takes a run's uncommitted batches from it, and refuses those who wait for them. */
function abandonBatches(resident: Resident, error: unknown): void {
  for (const batch of [resident.committing, resident.open])
    for (const waiter of batch?.waiters ?? []) waiter.reject(error);
  resident.committing = resident.open = undefined;
  resident.queuedDeliveries = 0;
}

/** A run that is read again replays its functions and asks its questions anew, so those effects are void. */
function outlivesReload(effect: Effect): boolean {
  if (effect.type === "dispatch") return effect.history === undefined && effect.within === undefined;
  return effect.type !== "deliver" && effect.type !== "consult";
}

export function createRepair(dependencies: Dependencies): Repair {
  const { clock, logger, limiter, watchers, performer, report } = dependencies;

  function pickUp(resident: Resident, reports: readonly Report[]): void {
    const { run, attempts, bugs } = resident;
    limiter.update(run.id, permitsOf(run));
    if (bugs.length >= bugsBeforePause) {
      performer.abortAll(resident, "the run met an internal error");
      return report(resident, { type: "halt", message: bugs.at(-1) ?? "" });
    }
    for (const [node, { dispatch }] of attempts) {
      if (!awaits(resident, node, dispatch))
        performer.perform(resident, { type: "abort", node, reason: "it was superseded" });
    }
    const alive = [...attempts].map(([node, { dispatch }]) => ({ node, dispatch }));
    report(resident, { type: "recover", alive, reports }, reports);
    performer.reserveAgain(resident);
  }

  function discard(resident: Resident, error: unknown): void {
    abandonBatches(resident, error);
    watchers.fail(resident.id, error);
    dependencies.evict(resident, "the run is no longer carried here");
  }

  function distrust(resident: Resident, error: unknown): void {
    resident.setback ??= { doubtful: resident.committing, reports: resident.open?.reports ?? [] };
    abandonBatches(resident, error);
    if (!resident.present) return;
    if (resident.reloads === 0)
      logger.error({ err: error, run: resident.id }, "a run could not go on, and will be read again");
    if (resident.storedSeq === 0) watchers.fail(resident.id, error);
    performer.abortAll(resident, "the run is being read again", ({ replayable }) => replayable);
    resident.timer?.cancel();
    const at = clock.now() + Math.min(50 * 2 ** resident.reloads++, longestDelay);
    resident.timer = { at, cancel: clock.at(at, () => void reload(resident)) };
  }

  function blame(resident: Resident, error: unknown): void {
    const message = messageOf((error instanceof Error && error.cause) || error);
    const failure = new RegraftError("internal", `run ${resident.id} met an internal error: ${message}`, {
      cause: error,
    });
    if (resident.bugs.push(message) < bugsBeforeShelving) return distrust(resident, failure);
    discard(resident, failure);
    dependencies.shelve(resident.id, error);
  }

  async function reload(resident: Resident): Promise<void> {
    try {
      const { run, epoch } = await claimRun(dependencies, resident.id);
      if (!resident.present || !resident.setback) return;
      const { doubtful, reports } = resident.setback;
      const written = doubtful && run.seq === resident.storedSeq + ownEventCount(doubtful.entries);
      resident.replace(run, epoch);
      if (written) {
        dependencies.announce(resident, doubtful);
        for (const effect of doubtful.effects.filter(outlivesReload)) performer.perform(resident, effect);
      }
      pickUp(resident, written ? reports : [...(doubtful?.reports ?? []), ...reports]);
    } catch (error) {
      if (hasCode(error, "unknown_run")) discard(resident, error);
      else if (hasCode(error, "unavailable")) distrust(resident, error);
      else blame(resident, error);
    }
  }

  return { pickUp, distrust, blame, discard };
}

import { RegraftError } from "../model/errors.ts";
import type { RunView } from "../model/views.ts";
import type { Refusal, RunChange, Store } from "../store/store.ts";
import { changeOf } from "./changes.ts";
import type { Batch, Resident } from "./resident.ts";

/** One run's part of a commit. A batch that changes nothing only waits its turn. */
export interface Part {
  readonly resident: Resident;
  readonly batch: Batch;
  readonly change: RunChange | undefined;
  /** The run as this commit leaves it, if someone is waiting for that. */
  readonly view: RunView | undefined;
}

export interface CommitListener {
  /** Called as a commit begins. Gives the run's view if it is wanted. */
  closing(resident: Resident): RunView | undefined;
  /** Called as the store answers. */
  wrote(milliseconds: number, succeeded: boolean): void;
  committed(part: Part): void;
  refused(resident: Resident, refusal: Refusal): void;
  /** The store could not write, or could not say that it had. */
  failed(resident: Resident, error: unknown): void;
  /** Preparing or following up one run's part threw. The other runs' parts go on. */
  broke(resident: Resident, error: unknown): void;
}

/** Group commit: all that is waiting goes into one transaction, and the next begins as soon as that one ends. */
export interface Committer {
  /** The batch that a run's next decision joins. */
  batchOf(resident: Resident): Batch;
  /** Asks for a commit. */
  soon(): void;
  /** Asks for one only in case nothing else does, because more is about to follow that can share it. */
  eventually(): void;
  /** Resolves once all that has been decided for a run is on disk. */
  durable(resident: Resident): Promise<void>;
}

/** How long a result waits for the call that a script makes of it. */
const patience = 2;

/** False for a part whose run has given it up while it was being written. */
const isCurrent = ({ resident, batch }: Part): boolean => resident.committing === batch;

export function createCommitter(store: Store, listener: CommitListener): Committer {
  let waiting: Resident[] = [];
  let wanted = false;
  let busy = false;
  let fallback: NodeJS.Timeout | undefined;

  function soon(): void {
    if (!wanted && !busy) setImmediate(flush);
    wanted = true;
  }

  function close(resident: Resident): Part | undefined {
    const batch = resident.open;
    if (!batch) return undefined;
    resident.open = undefined;
    resident.committing = batch;
    try {
      return { resident, batch, view: listener.closing(resident), change: changeOf(resident, batch) };
    } catch (error) {
      listener.broke(resident, error);
      return undefined;
    }
  }

  function flush(): void {
    if (busy) return;
    clearTimeout(fallback);
    fallback = undefined;
    wanted = false;
    const residents = waiting;
    waiting = [];
    const parts = residents.map(close).filter((part) => part !== undefined);
    const changes = parts.map((part) => part.change).filter((change) => change !== undefined);
    busy = true;
    if (changes.length === 0) return settle(parts, new Map(), false);
    const began = performance.now();
    store.commit(changes).then(
      (refusals) => {
        listener.wrote(performance.now() - began, true);
        settle(parts, refusals, true);
      },
      (error: unknown) => {
        listener.wrote(performance.now() - began, false);
        const failure =
          error instanceof RegraftError
            ? error
            : new RegraftError("unavailable", "the store cannot write", { cause: error });
        for (const part of parts) if (part.change && isCurrent(part)) listener.failed(part.resident, failure);
        settle(
          parts.filter((part) => !part.change),
          new Map(),
          true,
        );
      },
    );
  }

  function settle(parts: readonly Part[], refusals: ReadonlyMap<number, Refusal>, yielded: boolean): void {
    let index = 0;
    for (const part of parts) {
      const refusal = part.change && refusals.get(index++);
      if (!isCurrent(part)) continue;
      try {
        if (refusal) listener.refused(part.resident, refusal);
        else listener.committed(part);
      } catch (error) {
        listener.broke(part.resident, error);
      }
    }
    busy = false;
    if (wanted && yielded) flush();
    else if (wanted) setImmediate(flush);
  }

  function batchOf(resident: Resident): Batch {
    if (!resident.open) waiting.push(resident);
    return (resident.open ??= { entries: [], effects: [], reports: [], waiters: [] });
  }

  return {
    batchOf,
    soon,
    eventually: () => void (fallback ??= setTimeout(soon, patience)),
    durable(resident) {
      const batch = resident.open ?? resident.committing;
      if (resident.open) soon();
      return batch ? new Promise((resolve, reject) => batch.waiters.push({ resolve, reject })) : Promise.resolve();
    },
  };
}

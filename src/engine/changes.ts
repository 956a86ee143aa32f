import type { Run } from "../kernel/state/run.ts";
import { interruptView, standingOf, wakeTimeOf } from "../kernel/views.ts";
import type { Permit, RunChange } from "../store/store.ts";
import { encodeChunk, type LargeValues } from "./codec.ts";
import { interruptRow } from "./interrupt-rows.ts";
import { markStored, ownEventCount } from "./journal.ts";
import type { Batch, Resident } from "./resident.ts";

type Standing = NonNullable<RunChange["standing"]>;

/** The run's row, if it is out of date. A list shows only the gist of an error. */
function newStanding({ run, stored }: Resident): Standing | undefined {
  const { status, needsAttention, graphVersion, usage, error, updatedAt } = standingOf(run);
  const wakeAt = wakeTimeOf(run);
  const same = stored?.status === status && stored.needsAttention === needsAttention && stored.wakeAt === wakeAt;
  if (
    same &&
    stored.graphVersion === graphVersion &&
    stored.usage.tokens === usage.tokens &&
    stored.usage.usd === usage.usd
  ) {
    if (status === "running" || stored.updatedAt === updatedAt) return undefined;
  }
  const gist = error && {
    code: error.code,
    message: error.message.slice(0, 1000),
    ...(error.stepId && { stepId: error.stepId }),
  };
  return { status, needsAttention, graphVersion, usage, updatedAt, error: gist, wakeAt };
}

/** A paused run leaves the queues, since it would sit on a place without using it. */
export function permitsOf({ extras, paused }: Run): Permit[] {
  return [...(extras?.permits ?? [])].flatMap(([node, permits]) =>
    permits.filter(({ held }) => held || !paused).map((permit) => ({ ...permit, node })),
  );
}

function newPermits({ run, stored }: Resident): Permit[] | undefined {
  if (!run.extras) return undefined;
  const pauseChanged = !stored || run.paused !== (stored.status === "paused");
  return run.extras.permitsChanged || (pauseChanged && run.extras.permits.size > 0) ? permitsOf(run) : undefined;
}

/** What a batch does to the store, if anything. It takes the run as it stands now. */
export function changeOf(resident: Resident, batch: Batch): RunChange | undefined {
  const { run, epoch, storedSeq: seq } = resident;
  const standing = newStanding(resident);
  const permits = newPermits(resident);
  // A decision without events can still be the one after which a run has nothing in hand.
  if (batch.entries.length === 0 && (run.ended || !(standing ?? permits))) return undefined;
  const values: LargeValues = new Map();
  if (run.extras?.changedInterrupts.size)
    batch.interrupts = [...run.extras.changedInterrupts].map((changed) => interruptView(run, changed));
  markStored(run);
  return {
    runId: run.id,
    epoch,
    seq,
    count: ownEventCount(batch.entries),
    chunk: encodeChunk(batch.entries, values),
    origin: seq === 0 ? run.origin : undefined,
    key: seq === 0 ? resident.key : undefined,
    standing,
    interrupts: batch.interrupts?.map((view) => interruptRow(view, values)),
    permits,
    grants: batch.grants,
    values: values.size > 0 ? [...values.values()] : undefined,
  };
}

import type { Run } from "../kernel/state/run.ts";
import { interruptView, standingOf, wakeTimeOf } from "../kernel/views.ts";
import type { InterruptView } from "../model/views.ts";
import type { Permit, RunChange } from "../store/store.ts";
import { encodeChunk, type LargeValues } from "./codec.ts";
import { interruptRow } from "./interrupt-rows.ts";
import { ownEventCount } from "./journal.ts";
import type { Batch, Resident } from "./resident.ts";

type Standing = NonNullable<RunChange["standing"]>;

/** The run's row, if it is out of date. A list shows only the gist of an error. */
export function newStanding({ run, stored }: Resident): Standing | undefined {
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

export function permitsOf({ extras }: Run): Permit[] {
  return [...(extras?.permits ?? [])].flatMap(([node, permits]) => permits.map((permit) => ({ ...permit, node })));
}

const none: readonly InterruptView[] = [];

/** What a batch does to the store, and the interrupts that it changes. It takes the run as it stands now. */
export function changeOf(
  resident: Resident,
  batch: Batch,
): { change: RunChange; interrupts: readonly InterruptView[] } {
  const { run, epoch, storedSeq: seq } = resident;
  const { extras } = run;
  const values: LargeValues = new Map();
  const interrupts = extras?.changedInterrupts.size
    ? [...extras.changedInterrupts].map((changed) => interruptView(run, changed))
    : none;
  const change = {
    runId: run.id,
    epoch,
    seq,
    count: ownEventCount(batch.entries),
    chunk: encodeChunk(batch.entries, values),
    origin: seq === 0 ? run.origin : undefined,
    key: seq === 0 ? resident.key : undefined,
    standing: newStanding(resident),
    interrupts: interrupts === none ? undefined : interrupts.map((view) => interruptRow(view, values)),
    permits: extras?.permitsChanged ? permitsOf(run) : undefined,
    values: values.size > 0 ? [...values.values()] : undefined,
  };
  markStored(run);
  return { change, interrupts };
}

/** Notes that the rows which are derived from a run are up to date. */
export function markStored({ extras }: Run): void {
  extras?.changedInterrupts.clear();
  if (extras) extras.permitsChanged = false;
}

import { createRecords } from "../../catalog/records.ts";
import { RegraftError } from "../../model/errors.ts";
import type { CronTrigger } from "../../model/trigger.ts";
import { hasEnded } from "../../model/views.ts";
import type { Workflow } from "../../model/workflow.ts";
import { hasCode } from "../refusals.ts";
import { fire, isWanted } from "./fire.ts";
import type { TriggerParts } from "./parts.ts";
import { reportSkip } from "./skips.ts";
import { advance, match, type Moment, type Place, skipOf } from "./timetable.ts";

/** A workflow's places, in the order of its cron triggers. */
export interface Timetable {
  readonly workflow: string;
  readonly places: readonly Place[];
}

export const timetableKind = "timetable";

/** A version of a workflow as the catalog has it. With no `workflow`, it is gone. */
export interface Version extends Pick<Moment, "since" | "upSince"> {
  readonly id: string;
  readonly workflow: Workflow | undefined;
}

/** How often a queued firing looks whether the run before it has ended. */
const queuePeriod = 1000;

export const cronsOf = (workflow: Workflow | undefined): CronTrigger[] =>
  workflow?.triggers.filter((trigger) => trigger.kind === "cron") ?? [];

/**
 * Does what is due for one workflow, and gives the time of its next round. A firing is stored as pending before its run
 * starts, and the run has a key made from it. So neither a crash nor another daemon's round can lose or double one.
 */
export async function cronRound(parts: TriggerParts, { id, workflow, since, upSince }: Version): Promise<number> {
  const { store, clock, engine } = parts;
  const records = createRecords<Timetable>(store, timetableKind);
  const triggers = cronsOf(workflow);
  const now = clock.now();
  let places = (await records.get(id))?.places ?? [];

  /** False if another daemon has changed the timetable meanwhile. */
  async function save(next: readonly Place[]): Promise<boolean> {
    const expected = JSON.stringify(places);
    let saved = JSON.stringify(next) === expected;
    if (!saved) {
      await records.update(id, (current) => {
        saved = JSON.stringify(current?.places ?? []) === expected;
        return !saved ? current : next.length > 0 ? { workflow: id, places: next } : undefined;
      });
    }
    places = next;
    return saved;
  }

  async function isBusy(trigger: CronTrigger, place: Place | undefined): Promise<boolean> {
    const run = place?.last && trigger.overlap !== "allow" ? await store.run(place.last) : undefined;
    return run !== undefined && !hasEnded(run.status);
  }

  /** Gives the run's id, if there is one. Throws only for what may pass. */
  async function start(trigger: CronTrigger, place: Place, at: number): Promise<string | undefined> {
    const { cron, timezone } = trigger;
    const event = { type: "cron", cron, timezone, scheduled_at: new Date(at).toISOString() };
    const firing = workflow && { workflow, trigger, event, key: `${place.id}/${at}` };
    try {
      return firing && isWanted(firing) ? await fire(engine, firing) : undefined;
    } catch (error) {
      if (!(error instanceof RegraftError) || hasCode(error, "unavailable")) throw error;
      await reportSkip(parts, id, { cron, reason: "refused", first: at, last: at, cause: error });
      return undefined;
    }
  }

  async function startPending(): Promise<boolean> {
    const { matched } = match(triggers, places);
    for (const [index, trigger] of triggers.entries()) {
      let place = matched[index];
      for (const at of place?.pending ?? []) {
        if (!place || (await isBusy(trigger, place))) break;
        const last = (await start(trigger, place, at)) ?? place.last;
        const next: Place = { ...place, pending: place.pending.slice(1), last };
        if (!(await save(places.map((other) => (other.id === next.id ? next : other))))) return false;
        place = next;
      }
    }
    return true;
  }

  async function takeDue(): Promise<boolean> {
    const { matched, left } = match(triggers, places);
    const outcomes = await Promise.all(
      triggers.map(async (trigger, index) =>
        advance(trigger, matched[index], { now, since, upSince, busy: await isBusy(trigger, matched[index]) }),
      ),
    );
    if (!(await save(outcomes.map(({ place }) => place)))) return false;
    const dropped = left.flatMap((place) => skipOf(place, "removed", place.pending));
    for (const skip of [...outcomes.flatMap(({ skips }) => skips), ...dropped]) await reportSkip(parts, id, skip);
    return true;
  }

  // What a crash left pending comes first, since whether its run is under way decides about the next firing.
  if (!(await startPending()) || !(await takeDue()) || !(await startPending())) return clock.now();
  const queued = places.some(({ pending }) => pending.length > 0);
  return Math.min(queued ? clock.now() + queuePeriod : Infinity, ...triggers.map(({ next }) => next(now)));
}

import { randomUUID } from "node:crypto";
import { lastFirings, scheduleOf } from "../../model/cron.ts";
import type { CronTrigger } from "../../model/trigger.ts";

/** What is stored of one cron trigger. An edit of the trigger keeps its place. */
export interface Place {
  /** With a scheduled time, it makes the start key. */
  readonly id: string;
  readonly cron: string;
  readonly timezone: string;
  /** Every firing up to this time has been taken or skipped. */
  readonly through: number;
  /** The firings that were taken, and whose runs are not known to have started. */
  readonly pending: readonly number[];
  /** The latest run that it started. */
  readonly last?: string;
}

/** Firings that start no run, from the first to the last. */
export interface Skip {
  readonly cron: string;
  readonly reason: "missed" | "overlap" | "queue_full" | "removed" | "refused";
  readonly first: number;
  readonly last: number;
  readonly cause?: { readonly code: string; readonly message: string };
}

/** How many firings of one trigger can wait. */
export const mostPending = 100;
/** A firing that is noticed later than this has been missed. */
const lateness = 60_000;
/** A place that is further ahead of the clock was written while the clock was wrong. */
const mostAhead = 86_400_000;

const hasSchedule = (place: Place | undefined, { cron, timezone }: CronTrigger): boolean =>
  place?.cron === cron && place.timezone === timezone;

export function skipOf({ cron }: { cron: string }, reason: Skip["reason"], times: readonly number[]): Skip[] {
  const [first] = times;
  return first === undefined ? [] : [{ cron, reason, first, last: times.at(-1) ?? first }];
}

/** Gives each trigger the place with its schedule, or else one that no trigger has kept. The rest are `left`. */
export function match(
  triggers: readonly CronTrigger[],
  places: readonly Place[],
): { matched: (Place | undefined)[]; left: Place[] } {
  const left = [...places];
  const kept = triggers.map((trigger) => {
    const index = left.findIndex((place) => hasSchedule(place, trigger));
    return index < 0 ? undefined : left.splice(index, 1)[0];
  });
  return { matched: kept.map((place) => place ?? left.shift()), left };
}

export interface Moment {
  readonly now: number;
  /** Since when this process has had triggers running. */
  readonly upSince: number;
  /** Since when it has had this version of the workflow. */
  readonly since: number;
  /** Whether the place's latest run is under way. */
  readonly busy: boolean;
}

/** The latest firings that have come due, and the first of all. A changed schedule takes over from the old one at `since`. */
function dueOf(trigger: CronTrigger, place: Place, { now, upSince, since }: Moment): { due: number[]; first: number } {
  const spans = hasSchedule(place, trigger)
    ? [{ next: trigger.next, after: place.through, until: now }]
    : [
        { next: scheduleOf(place.cron, place.timezone), after: Math.max(place.through, upSince), until: since },
        { next: trigger.next, after: Math.max(place.through, since), until: now },
      ];
  const count = 1 + (trigger.missed === "all" ? mostPending : 1);
  return {
    due: spans.flatMap(({ next, after, until }) => lastFirings(next, after, until, count)),
    first: Math.min(...spans.map(({ next, after, until }) => (next(after) <= until ? next(after) : Infinity))),
  };
}

/** Takes or skips each firing that has come due. With nothing to do, it gives the same place back. */
export function advance(
  trigger: CronTrigger,
  stored: Place | undefined,
  moment: Moment,
): { place: Place; skips: Skip[] } {
  const { cron, timezone, missed, overlap } = trigger;
  const { now, upSince, since, busy } = moment;
  let place = stored ?? { id: randomUUID(), cron, timezone, through: since, pending: [] };
  if (place.through > now + mostAhead) place = { ...place, through: now };
  const { due, first } = dueOf(trigger, place, moment);
  const latest = due.at(-1);
  if (latest === undefined && hasSchedule(place, trigger)) return { place, skips: [] };

  const onTime = latest !== undefined && latest >= upSince && now - latest <= lateness;
  const kept = { all: mostPending, latest: 1, skip: onTime ? 1 : 0 }[missed];
  const passed = due.slice(0, Math.max(0, due.length - kept));
  const wanted = due.slice(passed.length);
  // What `missed: all` catches up on waits its turn, or the first of those firings would make it skip the rest.
  const catchingUp = missed === "all" && (wanted.length > 1 || !onTime);
  const overlaps = overlap === "skip" && !catchingUp && (busy || place.pending.length > 0);
  const room = overlaps ? 0 : mostPending - place.pending.length;
  const pending = [...place.pending, ...wanted.slice(0, room)];
  return {
    place: { ...place, cron, timezone, through: Math.max(place.through, now), pending },
    skips: [
      ...skipOf(trigger, "missed", passed.length > 0 ? [first, ...passed] : []),
      ...skipOf(trigger, overlaps ? "overlap" : "queue_full", wanted.slice(room)),
    ],
  };
}

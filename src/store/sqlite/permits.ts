import type { Grant, Permit } from "../store.ts";
import type { Connection } from "./driver.ts";

/** A run's permits are always replaced together, so they are one row. */
export function setPermits(db: Connection, run: number, list: readonly Permit[]): void {
  if (list.length === 0) db.run("DELETE FROM permits WHERE run = ?", [run]);
  else db.run("REPLACE INTO permits VALUES (?, ?)", [run, JSON.stringify(list)]);
}

export function permits(db: Connection): (Permit & { runId: string })[] {
  return db
    .all<[string, string]>("SELECT id, list FROM permits CROSS JOIN runs ON num = run ORDER BY run")
    .flatMap(([runId, json]) => {
      const list: Permit[] = JSON.parse(json);
      return list.map((permit) => ({ ...permit, runId }));
    })
    .toSorted((a, b) => a.since - b.since);
}

export function addGrant(db: Connection, grant: Grant): void {
  db.run("DELETE FROM grants WHERE until <= ?", [grant.at]);
  db.run("INSERT INTO grants VALUES (?, ?)", [grant.until, JSON.stringify(grant)]);
}

export function grants(db: Connection, now: number): Grant[] {
  return db
    .all<[string]>("SELECT body FROM grants WHERE until > ? ORDER BY until", [now])
    .map(([json]): Grant => JSON.parse(json));
}

import { putValue, value } from "./blobs.ts";
import { announce, feed, feedEnd, journal } from "./chunks.ts";
import { commit } from "./commit.ts";
import type { Connection } from "./driver.ts";
import { inbox, post } from "./inbox.ts";
import { listInterrupts } from "./interrupts.ts";
import { listRuns } from "./list-runs.ts";
import { copyInto, verify } from "./open.ts";
import { grants, permits } from "./permits.ts";
import { putRecord, records } from "./records.ts";
import { claim, deleteRuns, due, keyOwner, run } from "./runs.ts";
import { census, endedBefore, shrink } from "./upkeep.ts";

type Operation<Args extends unknown[], Result> = (db: Connection, ...args: Args) => Result;

function writing<Args extends unknown[], Result>(operation: Operation<Args, Result>): Operation<Args, Result> {
  return (db, ...args) => db.write(() => operation(db, ...args));
}

function reading<Args extends unknown[], Result>(operation: Operation<Args, Result>): Operation<Args, Result> {
  return (db, ...args) => db.read(() => operation(db, ...args));
}

/** What a store's thread does on request. A read of one statement needs no transaction around it. */
export const operations = {
  /** A thread connects for its first request. */
  open: (_db: Connection): void => {},
  commit: writing(commit),
  claim: writing(claim),
  deleteRuns: writing(deleteRuns),
  announce: writing(announce),
  putValue: writing(putValue),
  putRecord: writing(putRecord),
  post: writing(post),
  listRuns: reading(listRuns),
  listInterrupts: reading(listInterrupts),
  journal: reading(journal),
  census: reading(census),
  endedBefore,
  shrink,
  copyInto,
  verify,
  run,
  keyOwner,
  due,
  permits,
  grants,
  feed,
  feedEnd,
  value,
  records,
  inbox,
};

export type Operations = typeof operations;

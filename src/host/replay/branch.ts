import { AsyncLocalStorage } from "node:async_hooks";
import type { BudgetState } from "../../model/calls.ts";

/** The time and the budget that came with a result. Of two, the one with the higher `order` came later. */
export interface Moment {
  readonly order: number;
  readonly at: number;
  readonly budget: BudgetState;
}

/** A line of execution: the function itself, a thunk of `parallel`, an item of `pipeline`, or the code of a step. */
export interface Branch {
  /**
   * Its index in each `parallel` or `pipeline` around it. Which of several it is in does not count, so keys do not
   * depend on the order in which those began, and adding one in front leaves the keys of the rest as they were.
   */
  readonly position: string;
  readonly parent: Branch | undefined;
  /** The name of the inline step whose code this is. */
  readonly step?: string;
  phase: string | undefined;
  moment: Moment;
}

/** What a branch knows. Its siblings' results are no part of it, so how they interleave with it changes nothing. */
export function momentOf(branch: Branch): Moment {
  let { moment } = branch;
  for (let outer = branch.parent; outer; outer = outer.parent) {
    if (outer.moment.order > moment.order) moment = outer.moment;
  }
  return moment;
}

export interface Branches {
  current(): Branch;
  within<T>(branch: Branch, run: () => T): T;
  close(): void;
}

// Node 20 visits every enabled storage for each promise in the process. So all functions share one, and it is enabled
// only while one that has entered a branch is executing.
const storage = new AsyncLocalStorage<{ readonly root: Branch; readonly branch: Branch }>();
const tracked = new Set<Branch>();

export function createBranches(root: Branch): Branches {
  let closed = false;
  return {
    current() {
      const entered = storage.getStore();
      // In an embedded engine, one function can be started from the asynchronous context of another.
      return entered?.root === root ? entered.branch : root;
    },
    within(branch, run) {
      if (closed) return run();
      tracked.add(root);
      return storage.run({ root, branch }, run);
    },
    close() {
      closed = true;
      if (tracked.delete(root) && tracked.size === 0) storage.disable();
    },
  };
}

import { RegraftError } from "../model/errors.ts";
import type { Json } from "../model/json.ts";
import { hasEnded } from "../model/views.ts";
import { refuseIfFull } from "./containers.ts";
import { protectGates, protectRules } from "./gate-policy.ts";
import { withdraw } from "./interrupts.ts";
import { checkResult, protectPast } from "./mutation-checks.ts";
import type { GivenMutation } from "./protocol.ts";
import { type Change, reshape } from "./reshape.ts";
import type { Place } from "./state/node.ts";
import type { QueuedMutation, Run } from "./state/run.ts";
import type { Scope } from "./state/scope.ts";
import { emit, faultOf, type Turn } from "./turn.ts";
import { payload, toFailure } from "./wire.ts";

/** Makes a mutation, on top of `earlier` ones, and takes it all back. Throws the refusal, or gives the changes that it would make. */
export function tryOut(
  turn: Turn,
  scope: Scope,
  { operations, admin }: GivenMutation,
  earlier: readonly QueuedMutation[],
): Change[] {
  const { library } = turn.run;
  const undo: (() => void)[] = [];
  const changes: Change[] = [];
  let gated = scope.gated;
  const fresh = new Set<Place>();
  const changed = (change: Change): void => {
    changes.push(change);
    gated ||= "node" in change && change.node.step.gates.length > 0;
    if (!admin && (gated || change.kind === "added")) protectGates(change, fresh);
    if (!admin && change.kind === "removed") protectRules(turn, change.node);
  };
  const takeBack = (from: number): void =>
    undo
      .splice(from)
      .toReversed()
      .forEach((step) => step());
  try {
    for (const queued of earlier) {
      const mark = undo.length;
      try {
        for (const operation of library.operations(queued.operations))
          reshape({ ...queued, undo, vet: protectPast, changed: () => {} }, operation);
      } catch (error) {
        // It no longer fits, which its own checkpoint will report.
        faultOf(error);
        takeBack(mark);
      }
    }
    const edit = { scope, admin, undo, vet: protectPast, changed };
    for (const operation of library.operations(operations)) reshape(edit, operation);
    for (const change of changes) checkResult(turn, change);
    refuseIfFull(turn, changes.filter((change) => change.kind === "added" || change.kind === "replaced").length);
    return changes;
  } finally {
    takeBack(0);
  }
}

function apply(turn: Turn, scope: Scope, mutation: GivenMutation, dequeued: boolean): void {
  const { operations, by, admin, sponsor } = mutation;
  for (const change of tryOut(turn, scope, mutation, [])) {
    if (change.kind === "linked" || change.kind === "unlinked") withdraw(turn, change.edge.to.value);
  }
  const value = { version: turn.run.graphVersion + 1, operations: payload(operations), by, admin, sponsor, dequeued };
  emit(turn, scope.owner, { case: "graphMutated", value });
}

function refuseIfOver(run: Run, { owner, kind }: Scope): void {
  if (run.ended === "completed")
    throw new RegraftError("run_completed", "the run has completed, so its graph is fixed; fork it instead");
  if (kind !== "workflow")
    throw new RegraftError(
      "invalid_request",
      `"${owner?.path}" holds ${kind}, and only the graph of a workflow can be changed`,
    );
  if (!owner || !hasEnded(owner.status)) return;
  if (owner.status === "completed" || owner.tolerated || !(run.ended || run.paused)) {
    throw new RegraftError(
      "wrong_state",
      `"${owner.path}" has ${owner.status === "cancelled" ? "been cancelled" : owner.status}, so its graph is fixed`,
    );
  }
}

/** Applies a mutation as a whole, queues it for the next checkpoint, or refuses it and changes nothing. */
export function mutate(
  turn: Turn,
  scope: Scope,
  mutation: GivenMutation & { expectedVersion?: number | undefined },
): Json {
  const { run } = turn;
  refuseIfOver(run, scope);
  const earlier = run.extras?.queued.filter((queued) => queued.scope === scope) ?? [];
  if (earlier.length > 0 && mutation.expectedVersion !== undefined) {
    throw new RegraftError(
      "version_conflict",
      `another change to version ${run.graphVersion} waits for its checkpoint; read the graph again after that`,
    );
  }
  const queued = earlier.length > 0 || (scope.workflow.applyMode === "checkpoint" && run.root.executing > 0);
  if (queued) {
    tryOut(turn, scope, mutation, earlier);
    const { operations, by, admin, sponsor } = mutation;
    emit(turn, scope.owner, {
      case: "graphQueued",
      value: { version: run.graphVersion, operations: payload(operations), by, admin, sponsor },
    });
  } else {
    apply(turn, scope, mutation, false);
  }
  return { version: run.graphVersion, queued };
}

/** Applies the queued mutations if a step has ended since they were queued, or nothing is executing. */
export function checkpoint(turn: Turn): void {
  const { extras, root } = turn.run;
  if (!extras?.queued.length || !(extras.checkpoint || root.executing === 0)) return;
  for (const mutation of extras.queued.slice()) {
    try {
      refuseIfOver(turn.run, mutation.scope);
      apply(turn, mutation.scope, mutation, true);
    } catch (error) {
      emit(turn, mutation.scope.owner, { case: "graphRefused", value: { error: toFailure(faultOf(error)) } });
    }
  }
}

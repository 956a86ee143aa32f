import type { GraphMutated } from "../../gen/regraft/v1/event_pb.ts";
import { hasEnded } from "../../model/views.ts";
import { type Change, reshape } from "../reshape.ts";
import type { Node } from "../state/node.ts";
import { extrasOf, nodeAt, type Run, visit } from "../state/run.ts";
import type { Scope } from "../state/scope.ts";
import { read } from "../wire.ts";
import { enrol, leave, release, reopen, succeed } from "./membership.ts";
import { abandonInside } from "./resume.ts";

export function queued(run: Run, scope: Scope, event: GraphMutated): void {
  const { by, admin, sponsor } = event;
  extrasOf(run).queued.push({ scope, operations: read(run, event.operations), by, admin, sponsor });
}

export function dequeue(run: Run): void {
  const extras = extrasOf(run);
  extras.queued.shift();
  if (extras.queued.length === 0) extras.checkpoint = false;
}

export function mutated(run: Run, scope: Scope, event: GraphMutated, at: number): void {
  const changed = (change: Change): void => {
    if (event.sponsor && (change.kind === "added" || change.kind === "replaced"))
      change.node.sponsor = nodeAt(run, event.sponsor);
    account(run, change, at);
  };
  const edit = { scope, admin: event.admin, undo: [], changed };
  for (const operation of run.library.operations(read(run, event.operations))) reshape(edit, operation);
  scope.mutated = true;
  run.graphVersion = event.version;
  if (event.dequeued) dequeue(run);
}

function account(run: Run, change: Change, at: number): void {
  switch (change.kind) {
    case "added":
      enrol(run, change.node);
      return visit(run, change.node);
    case "removed": {
      const { node } = change;
      node.scope.removals++;
      node.scope.failed?.delete(node);
      if (!hasEnded(node.status)) leave(run, node.scope);
      return retire(run, node);
    }
    case "replaced":
      succeed(run, change.old, change.node);
      retire(run, change.old);
      return unblockAfter(run, change.node);
    case "linked":
    case "unlinked": {
      const { from, to } = change.edge;
      if (!hasEnded(from.value.status)) to.value.unmet += change.kind === "linked" ? 1 : -1;
      return decideAgain(run, to.value, at);
    }
  }
}

function retire(run: Run, node: Node): void {
  if (!hasEnded(node.status)) visit(run, node);
  else if (!node.inner?.lingering) abandonInside(node);
}

/** A node whose edges have changed is decided afresh. Its open interrupt was withdrawn before the change. */
function decideAgain(run: Run, node: Node, at: number): void {
  // Its input may change with its edges, and what it inherited covers only the input that it had.
  if (node.approval?.inherited) node.approval = undefined;
  if (node.skipReason === "blocked") {
    reopen(run, node);
    return unblockAfter(run, node);
  }
  if (hasEnded(node.status)) return;
  release(run, node, at);
  node.status = "pending";
  node.admitted = false;
  node.deadEdges = undefined;
  visit(run, node);
}

/** What a node had blocked gets another chance. */
function unblockAfter(run: Run, first: Node): void {
  const nodes = [first];
  for (const node of nodes) {
    if (!node.scope.failed && !node.scope.gated && !node.scope.closing) return;
    for (const { to } of node.place.outgoing) {
      if (to.value.skipReason !== "blocked") continue;
      reopen(run, to.value);
      nodes.push(to.value);
    }
  }
}

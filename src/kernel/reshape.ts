import { findEdge, link, makeRoom, unlink } from "../graph/dag.ts";
import { RegraftError } from "../model/errors.ts";
import { didYouMean } from "../model/suggest.ts";
import type { Dependency, Operation, Step } from "../model/workflow.ts";
import { successorOf } from "./fold/membership.ts";
import { type Link, Node, type Place } from "./state/node.ts";
import type { Scope } from "./state/scope.ts";

/** One change of structure, which has just been made. */
export type Change =
  | { readonly kind: "added" | "removed"; readonly node: Node }
  | { readonly kind: "replaced"; readonly old: Node; readonly node: Node }
  | { readonly kind: "linked" | "unlinked"; readonly edge: Link };

export type Intent = "remove" | "replace" | "gain" | "lose";

/** A mutation in progress. It is first tried and undone, and then made for good when its event is folded. */
export interface Edit {
  readonly scope: Scope;
  readonly admin: boolean;
  /** Collects what takes each change back, to be called last first. */
  readonly undo: (() => void)[];
  /** May refuse what is about to be done to a node. The fold has none, since it changes nodes' states as it goes. */
  readonly vet?: (node: Node, intent: Intent) => void;
  changed(change: Change): void;
}

/** Changes a scope's names, places and edges, and nothing else. Throws the refusal if the operation does not fit. */
export function reshape(edit: Edit, operation: Operation): void {
  switch (operation.kind) {
    case "add_node":
      return addNode(edit, operation.step);
    case "remove_node":
      return removeNode(edit, find(edit, operation.id).value);
    case "replace_node":
      return replaceNode(edit, find(edit, operation.id).value, operation.step, operation.id);
    case "add_edge":
      return addEdge(edit, find(edit, operation.dependency.step), find(edit, operation.to), operation.dependency);
    case "remove_edge":
      return removeEdge(edit, find(edit, operation.from), find(edit, operation.to));
  }
}

function lookUp({ names }: Scope, id: string): Place | undefined {
  const place = names.get(id);
  return place?.value.role === "step" && !place.value.removed ? place : undefined;
}

function find({ scope }: Edit, id: string): Place {
  const place = lookUp(scope, id);
  if (place) return place;
  const known = scope.members().map((node) => node.key);
  throw new RegraftError("unknown_node", `the graph has no step "${id}"${didYouMean(id, known)}`);
}

/** A name can lead to a step that took over under another id, and then its last bearer is further back. */
function lastGeneration({ nodes }: Scope, key: string, { value }: Place): number {
  return (value.key === key ? value : nodes.findLast((node) => node.key === key && !node.removed))?.generation ?? 0;
}

/** A workflow's `memory` holds for the steps that join it later, too. */
function asMemberOf({ workflow }: Scope, step: Step): Step {
  return workflow.definition.document["memory"] ? { ...step, remembers: true } : step;
}

/** Gives a node its name. One that a removed node had is free again, in a new generation. */
function name({ scope, undo }: Edit, node: Node): void {
  const before = scope.names.get(node.key);
  if (before !== node.place && lookUp(scope, node.key))
    throw new RegraftError("duplicate_id", `the graph already has a step "${node.key}"; choose another id`);
  if (before) node.generation = lastGeneration(scope, node.key, before) + 1;
  scope.names.set(node.key, node.place);
  undo.push(() => (before ? scope.names.set(node.key, before) : scope.names.delete(node.key)));
}

function dependOn(edit: Edit, node: Node): void {
  for (const dependency of node.step.dependsOn) {
    const from = lookUp(edit.scope, dependency.step);
    if (!from) {
      throw new RegraftError(
        "unknown_dependency",
        `step "${node.key}" depends on "${dependency.step}", which is not in the graph${didYouMean(dependency.step, edit.scope.names.keys())}`,
      );
    }
    const taken = findEdge(from, node.place);
    if (taken && dependency.when && taken.data.when?.source !== dependency.when.source) cut(edit, taken);
    if (!findEdge(from, node.place)) addEdge(edit, from, node.place, dependency);
  }
}

function addNode(edit: Edit, step: Step): void {
  const node = new Node(edit.scope, "step", step.id, asMemberOf(edit.scope, step));
  name(edit, node);
  edit.changed({ kind: "added", node });
  dependOn(edit, node);
}

function removeNode(edit: Edit, node: Node): void {
  edit.vet?.(node, "remove");
  const dependents = node.place.outgoing.slice(0, 5).map(({ to }) => `"${to.value.key}"`);
  if (dependents.length > 0) {
    throw new RegraftError(
      "has_dependents",
      `step "${node.key}" has dependents (${dependents.join(", ")}); remove them or their edges first`,
    );
  }
  node.removed = true;
  edit.undo.push(() => (node.removed = false));
  edit.changed({ kind: "removed", node });
  for (const edge of node.place.incoming.toReversed()) edit.undo.push(unlink(edge));
}

/** The old gates stay, ahead of any new ones, unless an admin gives the replacement an `interrupt` of its own. */
function withGates(old: Step, step: Step, admin: boolean): Step {
  const own = step.source.interrupt;
  if (old.gates.length === 0 || (admin && own !== undefined)) return step;
  const kept = old.source.interrupt ?? [];
  const adds = own !== undefined && JSON.stringify(own) !== JSON.stringify(kept);
  const gates = adds ? [...old.gates, ...step.gates] : old.gates;
  return { ...step, gates, source: { ...step.source, interrupt: adds ? [kept, own].flat() : kept } };
}

function replaceNode(edit: Edit, old: Node, step: Step, namedAs: string): void {
  edit.vet?.(old, "replace");
  const key = step.id === namedAs ? old.key : step.id;
  const node = successorOf(old, key, asMemberOf(edit.scope, withGates(old.step, step, edit.admin)));
  // As with gates, only an admin's own rules take the place of the old ones.
  if (edit.admin && step.approve) node.replaces = undefined;
  name(edit, node);
  node.place.value = node;
  edit.undo.push(() => (node.place.value = old));
  edit.changed({ kind: "replaced", old, node });
  dependOn(edit, node);
}

function addEdge(edit: Edit, from: Place, to: Place, dependency: Dependency): void {
  const label = `"${from.value.key}" to "${to.value.key}"`;
  if (findEdge(from, to)) throw new RegraftError("duplicate_edge", `there is already an edge from ${label}`);
  const cycle = makeRoom(from, to, edit.undo)?.map((place) => place.value.key);
  if (cycle) {
    const shown = cycle.length > 12 ? [...cycle.slice(0, 6), "…", ...cycle.slice(-5)] : cycle;
    throw new RegraftError("cycle", `an edge from ${label} would make a cycle: ${shown.join(" → ")}`);
  }
  edit.vet?.(to.value, "gain");
  const edge = link(from, to, dependency);
  edit.undo.push(() => unlink(edge));
  edit.changed({ kind: "linked", edge });
}

function cut(edit: Edit, edge: Link): void {
  edit.undo.push(unlink(edge));
  edit.changed({ kind: "unlinked", edge });
}

function removeEdge(edit: Edit, from: Place, to: Place): void {
  const edge = findEdge(from, to);
  if (!edge) throw new RegraftError("unknown_edge", `there is no edge from "${from.value.key}" to "${to.value.key}"`);
  edit.vet?.(to.value, "lose");
  cut(edit, edge);
}

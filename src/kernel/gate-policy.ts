import { ancestors, descendants } from "../graph/dag.ts";
import { RegraftError } from "../model/errors.ts";
import { canonicalText } from "../model/json.ts";
import type { Step } from "../model/workflow.ts";
import { rulesOf } from "./approve-rules.ts";
import type { Change } from "./reshape.ts";
import type { Link, Node, Place } from "./state/node.ts";
import type { Turn } from "./turn.ts";

// What only an admin may do to a graph: anything that lets a step run although a gate before it has not approved.
// There are two ways to do that. A step can be taken from behind the gate, or the gated step can be made to end
// without being asked and without blocking its successors.

const isUnpassed = ({ step, status, approval, skipReason }: Node): boolean =>
  step.gates.length > 0 &&
  status !== "completed" &&
  skipReason !== "disabled" &&
  (approval?.passed ?? 0) < step.gates.length;

/** The unpassed gates whose rejection would block one of these edges. A `run_if: always` step passes no block on. */
function gatesBehind(edges: readonly Link[]): Node[] {
  const places = new Set(edges.map((edge) => edge.from));
  for (const { value, incoming } of places) {
    if (value.step.runIf !== "always" && value.status !== "completed")
      for (const { from } of incoming) places.add(from);
  }
  return [...places].map((place) => place.value).filter(isUnpassed);
}

/** The first unpassed gate at or after a node. */
function gateFrom(node: Node): Node | undefined {
  return isUnpassed(node) ? node : [...descendants(node.place)].find((place) => isUnpassed(place.value))?.value;
}

function refuse(gate: Node | undefined, what: string): void {
  if (!gate) return;
  throw new RegraftError(
    "gate_protected",
    `${what} would get round the gate of "${gate.key}", which takes the admin scope`,
  );
}

/** The fields by which a step can end without running, and without blocking its successors. */
const evasions = ["when", "disabled", "for_each", "items_from", "continue_on_error"];

function gainedEvasion(old: Step, step: Step): string | undefined {
  // An input that cannot be rendered fails a step before its gate is asked.
  if (step.gates.length > 0 && step.continueOnError) return "continue_on_error";
  const textOf = ({ source }: Step, field: string): string => canonicalText(source[field] ?? null);
  return evasions.find((field) => step.source[field] && textOf(step, field) !== textOf(old, field));
}

const mayBePassedOver = ({ value: { step, status, skipReason }, incoming }: Place): boolean =>
  skipReason === "not_taken" ||
  (status !== "completed" &&
    Boolean(step.when ?? step.itemsFrom ?? incoming.some(({ data }) => data.when ?? data.predicate)));

const mayBeUntaken = (place: Place): boolean =>
  place.value.status !== "completed" && [place, ...ancestors(place)].some(mayBePassedOver);

const mayBeDead = ({ data, from }: Link): boolean =>
  Boolean(data.when ?? data.predicate ?? data.branch !== undefined) || mayBeUntaken(from);

/** Whether these edges could leave a step skipped as not taken. */
function mayBeBypassed({ runIf }: Step, edges: readonly Link[]): boolean {
  if (runIf === "always" || edges.length === 0) return false;
  return runIf === "all" ? edges.some(mayBeDead) : edges.every(mayBeDead);
}

function checkReplacement(old: Step, node: Node): void {
  const { step, key, place } = node;
  const evasion = gainedEvasion(old, step);
  if (evasion) refuse(gateFrom(node), `${evasion} on "${key}"`);
  if (step.runIf === old.runIf) return;
  const what = `run_if: ${step.runIf} on "${key}"`;
  if (mayBeBypassed(step, place.incoming)) refuse(gateFrom(node), what);
  if (step.runIf === "always") refuse(gatesBehind(place.incoming)[0], what);
  else if (old.runIf === "all") refuse(gatesBehind(place.incoming.filter(mayBeDead))[0], what);
}

function checkNewEdge(edge: Link, isFresh: boolean): void {
  const { from, to } = edge;
  const { step } = to.value;
  const others = to.incoming.filter((other) => other !== edge);
  if (to.outgoing.length > 0 && (others.length === 0 || step.runIf === "all") && mayBeDead(edge))
    refuse(gateFrom(to.value), `an edge from "${from.value.key}", which may not be taken,`);
  // A step that would be skipped along with a gate that is not taken would now run, with nobody asked.
  if (!isFresh && step.runIf === "any" && mayBeBypassed(step, others))
    refuse(
      gatesBehind(others).find(({ place }) => mayBeUntaken(place)),
      `a second way into "${to.value.key}"`,
    );
}

function checkLostEdge(edge: Link): void {
  const { from, to } = edge;
  const what = `removing the edge from "${from.value.key}" to "${to.value.key}"`;
  if (from.value.step.gates.length > 0) refuse(from.value, what);
  const kept = new Set(gatesBehind(to.incoming));
  const lost = gatesBehind([edge]).find((gate) => !kept.has(gate));
  refuse(lost, what);
  if (mayBeBypassed(to.value.step, to.incoming)) refuse(gateFrom(to.value), what);
}

/** An agent's `approve` rules pass to whatever replaces it, so only its removal could get round them. */
export function protectRules(turn: Turn, removed: Node): void {
  for (let node: Node | undefined = removed; node; node = node.replaces)
    if (rulesOf(turn, node).length > 0) refuse(node, `removing "${removed.key}"`);
}

/**
 * Checks one change by a mutation or a recovery handler. An edge has just been made or cut, and a removed node still
 * has its edges. `fresh` holds the places that the same mutation added, which no gate has ever held.
 */
export function protectGates(change: Change, fresh: Set<Place> = new Set()): void {
  switch (change.kind) {
    case "added":
      return void fresh.add(change.node.place);
    case "removed": {
      // A step that is taken from behind a gate could be added again in front of it.
      const { node } = change;
      return refuse(node.step.gates.length > 0 ? node : gatesBehind(node.place.incoming)[0], `removing "${node.key}"`);
    }
    case "replaced":
      return checkReplacement(change.old.step, change.node);
    case "linked":
      return checkNewEdge(change.edge, fresh.has(change.edge.to));
    case "unlinked":
      return checkLostEdge(change.edge);
  }
}

import { ancestors, descendants, isAncestor } from "../graph/dag.ts";
import { RegraftError } from "../model/errors.ts";
import type { Step } from "../model/workflow.ts";
import type { Change } from "./reshape.ts";
import type { Link, Node, Place } from "./state/node.ts";

// What only an admin may do to a graph: anything that lets a step run although a gate before it has not approved.

const isUnpassed = ({ step, status, approval, skipReason }: Node): boolean =>
  step.gates.length > 0 &&
  status !== "completed" &&
  skipReason !== "disabled" &&
  approval?.passed !== step.gates.length;

function gateAmong(first: Place, rest: (place: Place) => Set<Place>): Node | undefined {
  return [first, ...rest(first)].find((place) => isUnpassed(place.value))?.value;
}

function refuse(gate: Node | undefined, what: string): void {
  if (gate)
    throw new RegraftError(
      "gate_protected",
      `${what} would get round the gate of "${gate.key}", which takes the admin scope`,
    );
}

/** The fields by which a step can end without running, and without blocking its successors. */
const evasions = ["when", "disabled", "for_each", "items_from", "continue_on_error"];

function gainsEvasion(old: Step, step: Step): string | undefined {
  if (step.runIf === "all" && old.runIf !== "all") return "run_if";
  return evasions.find(
    (field) => step.source[field] && JSON.stringify(step.source[field]) !== JSON.stringify(old.source[field]),
  );
}

const mayBePassedOver = ({ value: { step, status, skipReason }, incoming }: Place): boolean =>
  skipReason === "not_taken" ||
  (status !== "completed" &&
    Boolean(step.when ?? step.itemsFrom ?? incoming.some(({ data }) => data.when ?? data.predicate)));

function mayBeDead({ data, from }: Link): boolean {
  if (data.when ?? data.predicate ?? data.branch !== undefined) return true;
  return from.value.status !== "completed" && [from, ...ancestors(from)].some(mayBePassedOver);
}

/** Whether the edges that a step now has could leave it skipped as not taken. */
function mayBeBypassed({ incoming, value: { step } }: Place): boolean {
  if (step.runIf === "always" || incoming.length === 0) return false;
  return step.runIf === "all" ? incoming.some(mayBeDead) : incoming.every(mayBeDead);
}

/** Checks one change, which has just been made to the graph. */
export function protectGates(change: Change): void {
  switch (change.kind) {
    case "added":
      return;
    case "removed":
      return refuse(change.node.step.gates.length > 0 ? change.node : undefined, "removing it");
    case "replaced": {
      const { old, node } = change;
      const evasion = gainsEvasion(old.step, node.step);
      if (evasion) refuse(gateAmong(node.place, descendants), `${evasion} on "${node.key}"`);
      if (node.step.runIf !== "always" || old.step.runIf === "always") return;
      return refuse(
        [...ancestors(node.place)].find((place) => isUnpassed(place.value))?.value,
        `run_if: always on "${node.key}"`,
      );
    }
    case "linked": {
      const { from, to } = change.edge;
      const decisive = to.outgoing.length > 0 && (to.incoming.length === 1 || to.value.step.runIf === "all");
      if (decisive && mayBeDead(change.edge))
        refuse(gateAmong(to, descendants), `an edge from "${from.value.key}", which may not be taken,`);
      return;
    }
    case "unlinked": {
      const { from, to } = change.edge;
      const what = `removing the edge from "${from.value.key}" to "${to.value.key}"`;
      if (from.value.step.gates.length > 0) refuse(from.value, what);
      refuse([...ancestors(from)].find((place) => isUnpassed(place.value) && !isAncestor(place, to))?.value, what);
      if (mayBeBypassed(to)) refuse(gateAmong(to, descendants), what);
    }
  }
}

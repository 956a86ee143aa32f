import { descendants, findEdge, isAncestor } from "../graph/dag.ts";
import { RegraftError } from "../model/errors.ts";
import type { JsonObject } from "../model/json.ts";
import { referencesOf } from "../model/references.ts";
import { hasEnded } from "../model/views.ts";
import type { Step } from "../model/workflow.ts";
import { checkStep, checkWorkflow } from "./requirements.ts";
import type { Change, Intent } from "./reshape.ts";
import type { Link, Node } from "./state/node.ts";
import type { Library } from "./state/run.ts";
import type { Turn } from "./turn.ts";

/** How a node ended, if that is a result, or a decision that its successors have gone by. */
function settledFate({ status, skipReason, tolerated, place }: Node): string | undefined {
  if (status === "completed") return "has completed";
  if (status === "skipped") return skipReason === "blocked" ? undefined : `was skipped as ${skipReason}`;
  if (status !== "failed" || !tolerated) return undefined;
  const next = place.outgoing.find(
    ({ to: { value } }) => value.admitted || (hasEnded(value.status) && value.skipReason !== "blocked"),
  );
  return next && `failed, and "${next.to.value.key}" has gone on without it`;
}

/** The past is fixed: refuses to change a settled node, or the dependencies of one that has started. */
export function protectPast(node: Node, intent: Intent): void {
  const ofEdges = intent === "gain" || intent === "lose";
  const fate = settledFate(node);
  if (fate) {
    const what = ofEdges ? "given other dependencies" : `${intent}d`;
    throw new RegraftError(
      "step_started",
      `step "${node.key}" ${fate}, so it cannot be ${what}; fork the run to do it again`,
    );
  }
  if (!ofEdges || node.attempts === 0 || (intent === "lose" && hasEnded(node.status))) return;
  throw new RegraftError(
    "step_started",
    `step "${node.key}" has already started, so it cannot ${intent} a dependency; replace it instead`,
  );
}

function checkReferences(node: Node, references: readonly string[]): void {
  for (const id of references) {
    const place = node.scope.names.get(id);
    if (place === node.place || (place && isAncestor(place, node.place))) continue;
    const advice = place && !place.value.removed ? `add an edge from "${id}" to it` : "there is no such step";
    throw new RegraftError(
      "not_an_ancestor",
      `step "${node.key}" uses "${id}", which would not be one of its ancestors; ${advice}`,
    );
  }
}

/** The replacements that a step declares: its own, that one's own, and so on. */
export function sparesOf(library: Library, first: Step): { fields: JsonObject; step: Step }[] {
  const spares = [];
  const owners = [first];
  for (const owner of owners) {
    for (const { with: fields } of owner.recovery?.replacements ?? []) {
      const step = library.overlay(owner, fields);
      spares.push({ fields, step });
      if (fields["recovery_policy"]) owners.push(step);
    }
  }
  return spares;
}

/** Refuses unless all that a step would read in a node's place, and its declared replacements too, is an ancestor. */
export function checkReads({ run }: Turn, node: Node, step: Step): void {
  const edges = node.place.incoming.map((edge) => edge.data);
  for (const each of [{ step }, ...sparesOf(run.library, step)]) checkReferences(node, referencesOf(each.step, edges));
}

const mayRun = (node: Node): boolean => node.current && node.status !== "completed";

function checkCut(turn: Turn, { from, to }: Link): void {
  const { step, scope, key } = to.value;
  if (!to.value.current || findEdge(from, to)) return;
  if (step.itemsFrom?.some((id) => scope.names.get(id) === from)) {
    throw new RegraftError(
      "not_an_ancestor",
      `step "${key}" takes its items from "${from.value.key}", so it needs that edge; replace the step first`,
    );
  }
  if (isAncestor(from, to)) return;
  for (const { value } of [to, ...descendants(to)]) if (mayRun(value)) checkReads(turn, value, value.step);
}

/** Refuses a step that names a tool, an agent, a handler or a workflow that is absent. */
export function checkNeeds({ around }: Turn, step: Step): void {
  for (const nested of checkStep(around, step)) checkWorkflow(around, nested);
}

/** What can only be judged once every operation has been made. */
export function checkResult(turn: Turn, change: Change): void {
  if (change.kind === "added" || change.kind === "replaced") {
    if (!mayRun(change.node)) return;
    checkReads(turn, change.node, change.node.step);
    checkNeeds(turn, change.node.step);
  } else if (change.kind === "linked") {
    const { to, data } = change.edge;
    if (data.when && to.incoming.includes(change.edge)) checkReferences(to.value, data.when.references.steps);
  } else if (change.kind === "unlinked") {
    checkCut(turn, change.edge);
  }
}

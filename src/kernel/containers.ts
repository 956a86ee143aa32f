import type { Fault } from "../model/calls.ts";
import { RegraftError } from "../model/errors.ts";
import { fromText, type Json, kindOf, toText } from "../model/json.ts";
import type { Workflow } from "../model/workflow.ts";
import { emitStarted } from "./attempts.ts";
import { Names, namesFor } from "./bindings.ts";
import { failAttempt, failNode, faultOfScope } from "./failure.ts";
import { render, stepThatGave, usesSecrets } from "./inputs.ts";
import { rowsFor } from "./join.ts";
import { holdsPermit } from "./permits.ts";
import { edgeState, skip } from "./readiness.ts";
import { unknownWorkflow } from "./requirements.ts";
import { completeWith } from "./results.ts";
import { entriesOf } from "./state/items.ts";
import type { ItemRef, Node } from "./state/node.ts";
import { rejectionOf } from "./state/rejection.ts";
import { itemsPerEvent, Scope } from "./state/scope.ts";
import { emit, emitAdded, faultOf, type Turn } from "./turn.ts";
import { payload, scopeKinds, textPayload } from "./wire.ts";

export function refuseIfFull({ run, around }: Turn, more: number): void {
  if (run.nodes.length + more <= around.limits.runNodes) return;
  throw new RegraftError(
    "too_many_nodes",
    `the run would have more than ${around.limits.runNodes} nodes (limits.run_nodes); split the work over several runs`,
  );
}

/** A workflow's input with its schema's defaults. Throws if it does not fit. */
export function acceptInput(workflow: Workflow, given: Json): Json {
  const { inputSchema, id } = workflow;
  if (!inputSchema) return given;
  const input = inputSchema.withDefaults(given);
  const problem = inputSchema.check(input);
  if (!problem) return input;
  // No input at all is as good as an empty map, where that is what the schema takes.
  const empty = given === null ? inputSchema.withDefaults({}) : undefined;
  if (empty !== undefined && !inputSchema.check(empty)) return empty;
  throw new RegraftError("invalid_input", `the input does not fit the input_schema of "${id}": ${problem}`);
}

export function openWorkflow(turn: Turn, node: Node): void {
  const { around } = turn;
  const { name } = node.step.target;
  const workflow = around.workflow(name);
  if (!workflow) throw unknownWorkflow(around, name, `step "${node.path}"`);
  if (node.scope.depth >= around.limits.workflowDepth) {
    throw new RegraftError(
      "too_deep",
      `workflows are nested more than ${around.limits.workflowDepth} deep (limits.workflow_depth); does "${name}" call itself without end?`,
    );
  }
  if (usesSecrets(node)) {
    throw new RegraftError(
      "invalid_input",
      `a secret cannot be passed to a workflow, whose input is stored; use it inside "${name}"`,
    );
  }
  refuseIfFull(turn, workflow.steps.length);
  const rendered = render(turn, node, undefined);
  const input = acceptInput(workflow, fromText(rendered.input));
  if (workflow.limit) {
    const scope = Object.assign(new Scope("workflow", node, workflow), {
      input,
      vars: { ...workflow.variables, ...rendered.config },
    });
    if (!holdsPermit(turn, node, workflow.id, workflow.limit, new Names(turn, scope))) return;
  }
  emitStarted(turn, node);
  const value = {
    kind: scopeKinds.code.workflow,
    definition: workflow.hash,
    input: payload(input),
    variables: payload(rendered.config),
  };
  emit(turn, node, { case: "scopeOpened", value });
}

const isResult = (node: Node): boolean => node.status === "completed" && node.place.outgoing.length === 0;

/** The result of a workflow's scope: its `output`, or else the completed steps that nothing depends on. */
export function outputOf(turn: Turn, scope: Scope): Json {
  if (scope.workflow.output) return scope.workflow.output.render(new Names(turn, scope));
  return Object.fromEntries(
    scope
      .members()
      .filter(isResult)
      .map((node) => [node.key, node.output]),
  );
}

/** A rejection that leaves `ctx.graph.run` with no result is thrown, as it is from any other call. */
function rejectionIn(node: Node, scope: Scope): Fault | undefined {
  if (node.step.target.kind !== "graph" || scope.members().some(isResult)) return undefined;
  const rejected = scope.members().find((member) => member.skipReason === "rejected" && member.approval);
  return rejected && rejectionOf(rejected);
}

/** One column for each parent, since a message for each item is slow to make and to encode. */
function columnsOf(rows: readonly (readonly ItemRef[])[]): { nodes: number[]; places: number[] }[] {
  const width = rows.reduce((most, row) => Math.max(most, row.length, 1), 0);
  return Array.from({ length: width }, (_, column) => ({
    nodes: rows.map((row) => row[column]?.node.number ?? 0),
    places: rows.map((row) => row[column]?.index ?? -1),
  }));
}

/** A list that is just another step's output keeps its lineage. */
function originsOfList(node: Node, list: Json[]): ItemRef[][] {
  const source = stepThatGave(node, list, node.step.forEach);
  return source ? entriesOf(source).map((ref) => [ref]) : [];
}

export function openItems(turn: Turn, node: Node): void {
  const list = node.step.forEach?.render(namesFor(turn, node));
  if (list !== undefined && !Array.isArray(list)) {
    throw new RegraftError(
      "invalid_input",
      `for_each needs a list, but ${JSON.stringify(node.step.forEach?.source)} is ${kindOf(list)}`,
    );
  }
  const rows = list ? originsOfList(node, list) : rowsFor(node, (edge) => edgeState(turn, edge) === "live");
  if (!list && rows.length === 0) return skip(turn, node, "not_taken");
  refuseIfFull(turn, (list ?? rows).length);
  emitStarted(turn, node);
  emit(turn, node, {
    case: "scopeOpened",
    value: { kind: scopeKinds.code.items, input: payload(list), origins: columnsOf(rows) },
  });
}

function moreItems(turn: Turn, node: Node, left: number): void {
  refuseIfFull(turn, Math.min(left, itemsPerEvent));
  emit(turn, node, { case: "stepAdded", value: { parent: node.number } });
}

function endItems(turn: Turn, node: Node, { places }: Scope): void {
  const noneLeft = places.every((place) => place.value.status === "skipped");
  if (noneLeft && places.some((place) => place.value.skipReason === "rejected")) skip(turn, node, "rejected");
  else if (noneLeft && !node.step.forEach) skip(turn, node, "not_taken");
  else emit(turn, node, { case: "stepCompleted", value: {} });
}

export function openRounds(turn: Turn, node: Node): void {
  emitStarted(turn, node);
  emit(turn, node, { case: "scopeOpened", value: { kind: scopeKinds.code.rounds } });
}

function nextRound(turn: Turn, node: Node, { places, pastRounds }: Scope): void {
  const last = places.at(-1)?.value;
  const { repeat } = node.step;
  if (last?.skipReason) return skip(turn, node, last.skipReason);
  if (last && repeat) {
    const names = Object.assign(namesFor(turn, last), { latest: last.output });
    if (repeat.until.test(names)) {
      return emit(turn, node, {
        case: "stepCompleted",
        value: { output: textPayload(toText(last.output, "the output", turn.around.limits)) },
      });
    }
    if (places.length - pastRounds >= repeat.max) {
      const message = `"${repeat.until.source}" still does not hold after ${repeat.max} rounds (repeat.max)`;
      return failNode(turn, node, { code: "repeat_exhausted", message, output: last.output });
    }
  }
  refuseIfFull(turn, 1);
  emitAdded(turn, { case: "stepAdded", value: { parent: node.number } });
}

/** Takes a container one step further: more of its items join, or its scope has nothing left to do. */
export function lookInside(turn: Turn, node: Node, scope: Scope): void {
  const supply = scope.closing ? undefined : scope.supply;
  if (scope.open > 0 && !supply) return;
  const fault = faultOfScope(scope) ?? rejectionIn(node, scope);
  if (node.layer === "work") {
    if (fault) failAttempt(turn, node, fault);
    else completeWith(turn, node, () => outputOf(turn, scope));
    return;
  }
  try {
    if (supply) moreItems(turn, node, supply.count - scope.places.length);
    else if (fault) failNode(turn, node, fault);
    else if (scope.kind === "items") endItems(turn, node, scope);
    else nextRound(turn, node, scope);
  } catch (error) {
    failNode(turn, node, faultOf(error));
  }
}

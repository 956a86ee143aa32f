import type { ScopeClosing, ScopeOpened, StepAdded } from "../../gen/regraft/v1/event_pb.ts";
import { assignRanks, createVertex, link } from "../../graph/dag.ts";
import { hasEnded } from "../../model/views.ts";
import type { Workflow } from "../../model/workflow.ts";
import { withAdditions } from "../call-inputs.ts";
import { compiledCall, createCalls } from "../state/calls.ts";
import { combine } from "../state/items.ts";
import { type CallRecord, type ItemRef, Node } from "../state/node.ts";
import { extrasOf, nodeAt, type Run, scopeAt, visit } from "../state/run.ts";
import { blankWorkflow, itemsPerEvent, Scope, type Supply } from "../state/scope.ts";
import { holdSlot } from "../state/slots.ts";
import { restartTimeout, updateWorkClock } from "../state/timers.ts";
import { read, readObject, readText, scopeKinds, toFault } from "../wire.ts";
import { createAide } from "./aides.ts";
import { enrol, setWait, undispatch, visitOpen } from "./membership.ts";
import { revive } from "./resume.ts";

/** Gives a scope a workflow's graph. A node that it has already under a step's id is kept for that step. */
export function layOut(run: Run, scope: Scope, workflow: Workflow): void {
  const known = scope.names;
  scope.workflow = workflow;
  scope.vars = { ...workflow.variables, ...scope.overrides };
  scope.names = new Map();
  const places = workflow.steps.map((step) => {
    const kept = known.get(step.id)?.value;
    const node = kept ?? new Node(scope, "step", step.id, step);
    if (kept) kept.place = createVertex(kept);
    else enrol(run, node);
    node.unmet = 0;
    scope.names.set(step.id, node.place);
    return node.place;
  });
  for (const step of workflow.steps) {
    const to = scope.names.get(step.id);
    for (const dependency of step.dependsOn) {
      const from = scope.names.get(dependency.step);
      if (!from || !to) continue;
      link(from, to, dependency);
      if (!hasEnded(from.value.status)) to.value.unmet++;
    }
  }
  assignRanks(places);
}

export function beginWorkflow(run: Run, scope: Scope, at: number): void {
  layOut(run, scope, scope.workflow);
  restartTimeout(run, scope, at);
  for (const node of scope.nodes) if (node.unmet === 0) visit(run, node);
}

const noOrigins: readonly ItemRef[] = [];

function originsAt(run: Run, { origins }: Supply, item: number): readonly ItemRef[] {
  if (origins.length === 0) return noOrigins;
  return origins
    .filter(({ nodes }) => nodes[item])
    .map(({ nodes, places }) => ({ node: nodeAt(run, nodes[item] ?? 0), index: places[item] ?? -1 }));
}

/** A long list joins in parts, since making all its nodes at once would hold the thread. */
function addItems(run: Run, scope: Scope, owner: Node, supply: Supply): void {
  const { count, list } = supply;
  const end = Math.min(count, scope.places.length + itemsPerEvent);
  for (let index = scope.places.length; index < end; index++) {
    const origins = originsAt(run, supply, index);
    const node = new Node(scope, "item", `[${index}]`, owner.step);
    node.item = { index, origins, value: list ? (list[index] ?? null) : combine(origins, owner.scope) };
    scope.places.push(node.place);
    add(run, node);
  }
  scope.supply = end < count ? supply : undefined;
  visit(run, owner);
}

function supplyOf(run: Run, { input, origins }: ScopeOpened): Supply {
  const value = read(run, input);
  const list = Array.isArray(value) ? value : undefined;
  return { count: (list ?? origins[0]?.nodes ?? []).length, list, origins };
}

function add(run: Run, node: Node): void {
  enrol(run, node);
  visit(run, node);
}

export function opened(run: Run, owner: Node, event: ScopeOpened, at: number): void {
  const kind = scopeKinds.word(event.kind);
  const around = owner.scope.workflow;
  const own = event.definition ? run.library.workflow(event.definition) : kind === "workflow" && blankWorkflow(around);
  const scope = new Scope(kind, owner, own || around);
  owner.inner = scope;
  visit(run, owner);
  if (kind === "workflow") {
    scope.input = read(run, event.input);
    owner.input = event.input && readText(run, event.input);
    scope.overrides = readObject(run, event.variables);
    beginWorkflow(run, scope, at);
  } else if (kind === "items") {
    addItems(run, scope, owner, supplyOf(run, event));
  } else if (kind === "calls") {
    // With its first call a function stops being a leaf.
    scope.calls = createCalls();
    scope.workedFor = at - (owner.pin?.startedAt ?? at);
    owner.deadline = 0;
    holdSlot(run, owner, false, at);
    updateWorkClock(run, scope, at);
  }
}

export function closing(run: Run, scope: Scope, event: ScopeClosing, at: number): void {
  // A run that is failing still cleans up after its first cancellation.
  if (scope.closing && (scope.owner || scope.closing.cancelled)) scope.forced = true;
  scope.closing ??= { fault: toFault(event.error), reason: event.reason };
  scope.closing.cancelled ||= !event.error;
  visitOpen(run, scope);
  const { owner } = scope;
  if (!owner) {
    if (!event.error && run.paused) unpauseToClose(run);
    return;
  }
  if (scope.calls && !hasEnded(owner.status)) {
    undispatch(run, owner, at);
    setWait(run, owner, undefined);
    owner.status = "running";
    owner.live = false;
  }
  visit(run, owner);
}

/** A cancellation ends a pause, so that clean-up steps can run. */
function unpauseToClose(run: Run): void {
  run.paused = false;
  run.fault = undefined;
  for (const node of run.nodes) if (!hasEnded(node.status)) visit(run, node);
}

/** The name that a call or a notice gets among those of its scope: `fetch`, `fetch.2` and so on. */
function nameIn(scope: Scope, name: string): string {
  let count = (scope.calls?.counts.get(name) ?? 0) + 1;
  while (scope.names.has(count === 1 ? name : `${name}.${count}`)) count++;
  scope.calls?.counts.set(name, count);
  return count === 1 ? name : `${name}.${count}`;
}

function addNotice(run: Run, id: string): void {
  const interrupt = extrasOf(run).interrupts.get(id);
  if (!interrupt?.gate.notify) throw new Error(`interrupt ${id} has no notice to send`);
  const { scope, key } = interrupt.node;
  const node = new Node(scope, "notice", nameIn(scope, `${key}.notify`), interrupt.gate.notify);
  node.interrupt = interrupt;
  scope.names.set(node.key, node.place);
  add(run, node);
}

export function added(run: Run, event: StepAdded, at: number): void {
  if (event.interruptId) return addNotice(run, event.interruptId);
  if (event.duty) return add(run, createAide(run, event, nameIn));
  const owner = nodeAt(run, event.parent);
  const scope = scopeAt(run, event.parent);
  if (scope.supply) return addItems(run, scope, owner, scope.supply);
  if (!scope.calls || !event.call || !event.input) {
    const index = scope.places.length;
    const round = new Node(scope, "round", `[${index}]`, owner.step);
    round.item = { index, origins: noOrigins, value: scope.places.at(-1)?.value.output ?? null };
    scope.places.push(round.place);
    return add(run, round);
  }
  const { spec, step } = compiledCall(run.library, scope.calls, event.call.json);
  const { key } = event;
  const input = event.extends
    ? withAdditions(nodeAt(run, event.extends), readObject(run, event.input))
    : readText(run, event.input);
  const call: CallRecord = {
    key,
    spec,
    input,
    createdAt: at,
    madeTick: run.ticks,
    endedTick: 0,
    optional: false,
    shelved: undefined,
  };
  const shelved = scope.calls.byKey.get(key)?.value;
  const node = shelved ?? new Node(scope, "call", nameIn(scope, step.id), step);
  scope.calls.latest.set(spec.name, node);
  if (shelved) {
    revive(run, shelved, call, at);
  } else {
    node.call = call;
    scope.calls.byKey.set(key, node.place);
    scope.names.set(node.key, node.place);
    add(run, node);
  }
  updateWorkClock(run, scope, at);
}

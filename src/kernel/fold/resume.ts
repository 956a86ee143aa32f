import type { WorkflowResumed, WorkflowStarted } from "../../gen/regraft/v1/event_pb.ts";
import { descendants } from "../../graph/dag.ts";
import { canonicalText, isObject, type Json } from "../../model/json.ts";
import { hasEnded } from "../../model/views.ts";
import type { Step, Workflow } from "../../model/workflow.ts";
import { budgetStateOf, createAccount } from "../state/accounts.ts";
import { type CallRecord, Node } from "../state/node.ts";
import { type Run, visit } from "../state/run.ts";
import type { Calls, Scope } from "../state/scope.ts";
import { restartTimeout } from "../state/timers.ts";
import { toBudget } from "../wire.ts";
import { enrol, reopen } from "./membership.ts";
import { layOut } from "./scopes.ts";

interface Resumption {
  readonly at: number;
  readonly latest: boolean;
  readonly newBudget: boolean;
}

/** Whether a resume gives a node another go. Completed steps, rejections and tolerated failures stand. */
export function reopens(node: Node): boolean {
  if (!node.current || node.aside) return false;
  return node.status === "cancelled" || node.skipReason === "blocked" || (node.status === "failed" && !node.tolerated);
}

export function resumed(run: Run, event: WorkflowResumed, at: number): void {
  run.ended = run.fault = undefined;
  run.paused = false;
  if (event.budget) run.budget = { ...run.budget, ...toBudget(event.budget) };
  reopenScopes(run, run.root, { at, latest: event.latest, newBudget: event.budget !== undefined });
}

/** Ends, with no event, what is unfinished inside a container that will never go on in that scope. */
export function abandonInside(container: Node): void {
  const nodes = [container];
  for (const node of nodes) {
    if (node !== container && !hasEnded(node.status)) node.status = "cancelled";
    for (const part of node.inner?.nodes ?? []) nodes.push(part);
  }
}

function startAfresh(node: Node): void {
  abandonInside(node);
  node.inner = undefined;
}

/** `first` has stopped, and so has each scope that is closing or whose owner is reopened. The rest were only paused. */
function reopenScopes(run: Run, first: Scope, how: Resumption): void {
  const scopes = new Map([[first, true]]);
  for (const [scope, stopped] of scopes) {
    if (!scope.calls) for (const node of scope.nodes) if (reopens(node)) reopen(run, node);
    if (scope.calls && scope.owner && (stopped || scope.closing)) shelveCalls(run, scope.owner, scope.calls, how);
    if (scope.closing) scope.workedFor = 0;
    scope.closing = undefined;
    scope.forced = false;
    restartTimeout(run, scope, how.at);
    for (const node of scope.nodes) {
      if (hasEnded(node.status)) continue;
      visit(run, node);
      const reopened = node.status === "pending";
      const inner = goOnInside(node);
      if (inner) scopes.set(inner, reopened);
    }
  }
}

/** A reopened container goes on in its old scope, unless it must first wait for steps that run again. */
function goOnInside(node: Node): Scope | undefined {
  if (node.status !== "pending" || !node.inner) return node.inner;
  if (node.unmet > 0) return void startAfresh(node);
  node.status = "running";
  node.admitted = true;
  return node.inner;
}

/**
 * Takes out of a stopped function's history the calls that deserve another go: those that were cancelled, and the
 * failures that it did not get over. What it did after such a failure, it may not do again.
 */
function shelveCalls(run: Run, owner: Node, calls: Calls, how: Resumption): void {
  calls.seen = -1;
  if (how.latest && owner.pin) owner.pin.code = "";
  const nodes = [...calls.byKey.values()].map((place) => place.value);
  const cause = owner.inner?.closing?.fault ?? owner.trouble?.fault;
  const lastMade = nodes.reduce((tick, node) => Math.max(tick, node.call?.madeTick ?? 0), 0);
  // A function that was cancelled with no call in progress never got as far as dealing with its last failures.
  const cutOff = nodes.every(({ status, call }) => status !== "cancelled" || call?.shelved);
  const counts = (code: string | undefined): boolean =>
    cause !== undefined || code === "budget_exceeded" || (cutOff && code !== "outcome_unknown");
  let changesFrom = how.latest ? -1 : Infinity;
  for (const { call, status, trouble } of nodes) {
    if (!call || call.shelved) continue;
    const fault = status === "failed" && counts(trouble?.fault?.code) ? trouble?.fault : undefined;
    const fatal =
      fault &&
      (call.endedTick > lastMade || fault.code === "budget_exceeded" || cause?.message.includes(fault.message));
    if (fatal) changesFrom = Math.min(changesFrom, call.endedTick);
    if (fatal || status === "cancelled") call.shelved = how.latest ? "latest" : "pinned";
  }
  const recordOf = (key: string): CallRecord | undefined => calls.byKey.get(key)?.value.call;
  calls.deliveries = calls.deliveries.filter(({ key }) => !recordOf(key)?.shelved);
  if (how.newBudget && cause) {
    // A function that stopped because it saw too little budget must see the new one at that point.
    const budget = budgetStateOf(run, owner);
    const last = calls.deliveries.pop();
    if (last) calls.deliveries.push({ ...last, budget: { ...last.budget, total: budget.total } });
    else if (owner.pin) owner.pin.budget = { ...owner.pin.budget, total: budget.total };
    changesFrom = Math.min(changesFrom, (last && recordOf(last.key)?.endedTick) ?? -1);
  }
  for (const { call } of nodes) if (call && call.madeTick > changesFrom) call.optional = true;
}

/** A function has made a shelved call again. */
export function revive(run: Run, node: Node, call: CallRecord, at: number): void {
  const latest = node.call?.shelved === "latest";
  node.call = { ...call, createdAt: node.call?.createdAt ?? at };
  if (latest) adopt(node, run.library.call(call.spec));
  reopen(run, node);
  const inner = goOnInside(node);
  if (inner) reopenScopes(run, inner, { at, latest, newBudget: true });
}

/** These say only how far an agent may go, so what it has done stands when one is raised. */
const allowances = new Set(["max_cost_usd", "max_steps", "max_plans", "model_attempts"]);

/** A field of a step, as far as it decides what the step does. */
function substanceOf({ target, source }: Step, field: string): Json {
  const value = source[field] ?? null;
  if (field !== "config" || target.kind === "workflow") return value;
  return Object.fromEntries(Object.entries(isObject(value) ? value : {}).filter(([key]) => !allowances.has(key)));
}

/** Gives an unfinished node a newer step. What it has done inside is kept if that is still what the step would do. */
function adopt(node: Node, step: Step): void {
  // A gate is asked before a scope opens, so a new one needs a new scope.
  const decisive = node.layer === "work" ? ["input", "config", ...(step.gates.length > 0 ? ["interrupt"] : [])] : [];
  const outline = (version: Step): string =>
    canonicalText([
      version.target.kind,
      version.target.name,
      !version.repeat,
      ...["for_each", "items_from", ...decisive].map((field) => substanceOf(version, field)),
    ]);
  if (outline(step) !== outline(node.step)) startAfresh(node);
  if (step.target.name !== node.step.target.name || step.target.kind !== node.step.target.kind) node.terms = undefined;
  node.step = step;
  if (node.approval?.inherited) node.approval = undefined;
  if (step.gates.length > 0) node.scope.gated = true;
  if (node.inner && node.inner.kind !== "workflow") node.inner.workflow = node.scope.workflow;
  for (const { value: part } of node.inner?.places ?? []) if (reopens(part)) adopt(part, step);
}

function drop(node: Node): void {
  node.removed = true;
  node.scope.removals++;
  node.scope.failed?.delete(node);
  if (!hasEnded(node.status)) node.status = "cancelled";
  abandonInside(node);
}

function recount(scope: Scope): void {
  scope.open = scope.nodes.filter((node) => (node.current && !hasEnded(node.status)) || node.inner?.lingering).length;
  scope.clearReady();
}

/** Nothing is in progress in the scope, and a resume follows. */
export function upgraded(run: Run, scope: Scope, workflow: Workflow): void {
  layOut(run, scope, workflow);
  for (const node of scope.members()) if (!scope.names.has(node.key)) drop(node);
  for (const step of workflow.steps) {
    const node = scope.names.get(step.id)?.value;
    if (node && (node.status === "pending" || reopens(node))) adopt(node, step);
  }
  recount(scope);
  run.graphVersion++;
}

/** Turns an inherited history into a run of its own. A resume follows. */
export function forked(run: Run, event: WorkflowStarted): void {
  const { root } = run;
  const from = root.names.get(event.forkStep);
  const again = from ? descendants(from).add(from) : new Set();
  for (const node of run.agenda) node.onAgenda = false;
  Object.assign(run, { agenda: [], agendaAt: 0, selfWaking: 0, stranded: 0, extras: undefined, output: null });
  run.account = createAccount();
  for (const collection of [run.timers, run.dispatched, run.idle, run.waiting]) collection.clear();
  root.executing = root.queued = 0;
  for (const old of root.listed().slice()) {
    const stands = hasEnded(old.status) && !old.inner?.lingering && !again.has(old.place);
    if (stands) continue;
    const renew = old.current && old.role === "step";
    drop(old);
    if (!renew) continue;
    const { sponsor, replaces } = old;
    old.place.value = Object.assign(new Node(root, "step", old.key, old.step, old.place), { sponsor, replaces });
    // The earlier generations of a step go with it only if it is run again from the start.
    if (!again.has(old.place)) old.place.value.generation = old.generation;
    enrol(run, old.place.value);
  }
  for (const node of run.nodes) {
    // An approval is for one run, or each fork could repeat the step on the strength of it. So is a worktree.
    if (!(node.approval ?? node.aides?.worktree) || !(reopens(node) || (node.call && node.status === "failed")))
      continue;
    node.approval = node.aides = undefined;
    startAfresh(node);
  }
  for (const node of root.listed())
    node.unmet = node.place.incoming.filter((edge) => !hasEnded(edge.from.value.status)).length;
  recount(root);
}

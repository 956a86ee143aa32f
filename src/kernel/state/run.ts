import type { Heap } from "heap-js";
import type { CallSpec, Fault, Reservation } from "../../model/calls.ts";
import type { Json, JsonObject } from "../../model/json.ts";
import type { InterruptStatus, RunOrigin, Vote } from "../../model/views.ts";
import type { ApprovalRule, Budget, Gate, Operation, Step, Usage, Workflow } from "../../model/workflow.ts";
import type { Node } from "./node.ts";
import type { Scope } from "./scope.ts";

/** Turns what the journal records into compiled form. The same input always gives the same result. */
export interface Library {
  workflow(hash: string): Workflow;
  operations(operations: Json): Operation[];
  overlay(step: Step, fields: JsonObject): Step;
  call(call: CallSpec): Step;
  rules(approve: Json, literal: boolean): ApprovalRule[];
}

/**
 * The fold of a run's events. Fields marked "transient" are not: they hold what is being worked out or asked, and a
 * run that is read back works that out or asks it again.
 */
export interface Run {
  readonly id: string;
  readonly library: Library;
  origin: RunOrigin;
  /** Whoever started it, or a run that it was forked from. */
  readonly starters: string[];
  readonly trigger: Json;
  readonly root: Scope;
  /** Node n is at index n - 1. */
  readonly nodes: Node[];
  /** How many events it has. */
  seq: number;
  /** How many events were folded, which for a fork includes those that it inherited. */
  ticks: number;
  /** The time of the latest event. */
  at: number;
  graphVersion: number;
  ended: "completed" | "failed" | "cancelled" | undefined;
  paused: boolean;
  output: Json;
  fault: Fault | undefined;
  budget: Budget | undefined;
  account: Account;

  /** The nodes that an event may have given something to do. */
  agenda: Node[];
  /** Transient: how far the agenda has been worked through. */
  agendaAt: number;
  /** Transient: true when a decision stopped early so as not to hold the thread. */
  unfinished: boolean;
  /** Transient: true when a function was not replayed because the daemon is stopping. */
  heldBack: boolean;
  readonly timers: Heap<Timer>;
  /** The attempts that user code is working on. */
  readonly dispatched: Set<Node>;
  /** Transient: those of `dispatched` that are functions with nothing to do until a call ends. */
  readonly idle: Set<Node>;
  readonly waiting: Set<Node>;
  /** How many of `waiting` go on without anybody's help. */
  selfWaking: number;
  /** How many of `waiting` lack their plugin. */
  stranded: number;

  /** Made on first use, since most runs need none of it. */
  extras: Extras | undefined;
}

/** It counts only while its node is still due at that time. Without a node it is the run's own timeout. */
export interface Timer {
  readonly at: number;
  readonly node: Node | undefined;
}

export interface Extras {
  readonly interrupts: Map<string, Interrupt>;
  /** Transient: the interrupts whose rows are out of date. */
  readonly changedInterrupts: Set<Interrupt>;
  readonly signals: Map<string, Json[]>;
  /** Mutations that wait for a checkpoint, oldest first. */
  readonly queued: QueuedMutation[];
  /** True when a step has ended since the oldest of them was queued. */
  checkpoint: boolean;
  /** By node number, and 0 for the run itself. */
  readonly permits: Map<number, Permit[]>;
  /** Transient. */
  permitsChanged: boolean;
  /** Transient: by key, the nodes that stand behind the one with which the run waits for a permit. */
  readonly behind: Map<string, Set<Node>>;
  /** Transient: the questions that user code has yet to answer, by ticket. */
  readonly consults: Map<number, Consult>;
  /** Transient. */
  tickets: number;
  /** Transient: reservations that wait for others to be settled. */
  reservations: PendingReservation[];
  /** Large values by their text, so that one which is passed along a chain is held once. */
  readonly interned: Map<string, { readonly text: string; value?: Json }>;
}

export function extrasOf(run: Run): Extras {
  return (run.extras ??= {
    interrupts: new Map(),
    changedInterrupts: new Set(),
    signals: new Map(),
    queued: [],
    checkpoint: false,
    permits: new Map(),
    permitsChanged: false,
    behind: new Map(),
    consults: new Map(),
    tickets: 0,
    reservations: [],
    interned: new Map(),
  });
}

export interface Account {
  spent: Usage;
  reserved: Usage;
}

export const noUsage: Usage = { tokens: 0, usd: 0 };

export interface Interrupt {
  readonly id: string;
  readonly node: Node;
  readonly gate: Gate;
  /** The agent whose `approve` rule the gate is, unless it is the step's own. */
  readonly holder: Node | undefined;
  readonly stage: number;
  readonly stages: number;
  readonly covers: string;
  readonly message: string;
  readonly payload: Json;
  readonly input: Json;
  readonly config: Json;
  readonly createdAt: number;
  readonly votes: Vote[];
  status: InterruptStatus;
  deadline: number;
  escalated: boolean;
  timedOut: boolean;
}

export interface QueuedMutation {
  readonly scope: Scope;
  readonly operations: Json;
  readonly by: string;
  readonly admin: boolean;
  readonly sponsor: number;
}

export interface Permit {
  readonly key: string;
  readonly limit: string;
  readonly since: number;
  held: boolean;
}

export type Consult =
  | { readonly kind: "recovery" | "edges"; readonly node: Node }
  | { readonly kind: "scheduler"; readonly scope: Scope };

export interface PendingReservation {
  readonly node: Node;
  readonly dispatch: number;
  readonly ticket: number;
  readonly reservation: Reservation;
}

export function isQueued(run: Run): boolean {
  return !run.root.closing && (run.extras?.permits.get(0)?.some((permit) => !permit.held) ?? false);
}

/** While a run is held, its nodes are only stopped. */
export function isHeld(run: Run): boolean {
  return run.paused || isQueued(run);
}

/** Puts a node on the agenda. Looking at one that has nothing to do is harmless. */
export function visit(run: Run, node: Node): void {
  if (node.onAgenda) return;
  node.onAgenda = true;
  run.agenda.push(node);
}

export function nodeAt(run: Run, number: number): Node {
  const node = run.nodes[number - 1];
  if (!node) throw new Error(`run ${run.id} has no node ${number}`);
  return node;
}

/** The scope of a container, or the root scope for 0. */
export function scopeAt(run: Run, number: number): Scope {
  const scope = number === 0 ? run.root : nodeAt(run, number).inner;
  if (!scope) throw new Error(`node ${number} of run ${run.id} has no scope`);
  return scope;
}

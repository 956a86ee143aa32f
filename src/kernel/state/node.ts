import type { Edge, Vertex } from "../../graph/dag.ts";
import type { BudgetState, CallSpec, Fault, Lesson } from "../../model/calls.ts";
import type { Json, JsonObject } from "../../model/json.ts";
import type { SkipReason, StepStatus, WaitReason } from "../../model/views.ts";
import type { Dependency, Step, Usage } from "../../model/workflow.ts";
import type { Aides, Errand } from "./aides.ts";
import type { Account, Interrupt } from "./run.ts";
import type { ReadyEntry, Scope } from "./scope.ts";
import type { Terms } from "./terms.ts";

/** A position in a scope. A replacement takes it over, and with it the edges. */
export type Place = Vertex<Node, Dependency>;
export type Link = Edge<Node, Dependency>;

export type Role = "step" | "item" | "round" | "call" | "notice" | "aide";

/** One item that a node produced: an entry of its output, or with `index` -1 the whole of it. */
export interface ItemRef {
  readonly node: Node;
  readonly index: number;
}

export interface Item {
  readonly index: number;
  readonly value: Json;
  readonly origins: readonly ItemRef[];
}

export interface Wait {
  readonly reason: WaitReason;
  /** 0 if it does not end by itself. */
  readonly until: number;
  readonly name: string;
}

export interface Approval {
  /** The latest interrupt to be settled. */
  readonly last: Interrupt;
  /** How many gates of the chain have been passed. */
  readonly passed: number;
  /** True for a replacement that the workflow declared, which its predecessor's approval covers. */
  readonly inherited: boolean;
}

export interface CallRecord {
  readonly key: string;
  readonly spec: CallSpec;
  /** JSON text or, if it extends an earlier call's, a value that shares that one's parts. */
  readonly input: string | JsonObject;
  readonly createdAt: number;
  /** The run's `ticks` when it was made, and when it ended. */
  readonly madeTick: number;
  endedTick: number;
  /** True when its function need not make it again on replay. */
  optional: boolean;
  /** Set while it is out of its function's history: it reopens, on the code named here, if it is made again. */
  shelved: "pinned" | "latest" | undefined;
}

/** What a durable function keeps from its first dispatch, so that every replay begins alike. */
export interface Pin {
  /** Empty once it is to take the newest code. */
  code: string;
  readonly seed: string;
  readonly startedAt: number;
  readonly lessons: readonly Lesson[];
  budget: BudgetState;
}

/** What has gone wrong with a node so far. */
export interface Trouble {
  /** The latest attempt's. */
  fault: Fault | undefined;
  /** The attempts that count against the retry policy. */
  failures: number;
  crashes: number;
  /** True when the next dispatch repeats an attempt that was cut off. */
  cutOff: boolean;
  /** The rounds of recovery used along its chain of replacements. */
  round: number;
  lessons: readonly Lesson[];
}

const noEdges: Link[] = [];

/** Fields marked "transient" are not part of the fold. */
export class Node {
  /** 0 until it joins its run. */
  number = 0;
  generation = 1;
  place: Place;
  status: StepStatus = "pending";
  skipReason: SkipReason | undefined;
  wait: Wait | undefined;
  /** How many of its dependencies have not ended. */
  unmet = 0;
  /** True once its edges and its `when` have let it through. */
  admitted = false;
  /** The dependencies whose predicate is false, once those have been asked. */
  deadEdges: readonly string[] | undefined;
  removed = false;
  replacedBy: Node | undefined;
  /** The step that it took over from, whose `approve` rules it keeps. */
  replaces: Node | undefined;
  /** The function whose mutation put it in the graph. */
  sponsor: Node | undefined;

  attempts = 0;
  /** Counts every start, so that a late result can be told from the current one's. */
  dispatch = 0;
  holdsSlot = false;
  /** When the executing attempt times out, or 0. */
  deadline = 0;
  /** Set while the executing attempt waits its turn, which puts off its deadline. */
  queuedSince: number | undefined;
  startedAt: number | undefined;
  endedAt: number | undefined;
  /** JSON text of the latest attempt's input. */
  input: string | undefined;
  output: Json = null;
  branch: boolean | undefined;
  writes: JsonObject | undefined;
  trouble: Trouble | undefined;

  inner: Scope | undefined;
  /** For an item; for a round, its index and the previous round's output. */
  item: Item | undefined;
  call: CallRecord | undefined;
  pin: Pin | undefined;
  /** For an agent that has started. */
  terms: Terms | undefined;
  /** Its open interrupt or, for a notice, the one that it tells of. */
  interrupt: Interrupt | undefined;
  approval: Approval | undefined;
  aides: Aides | undefined;
  /** For an aide. */
  errand: Errand | undefined;
  account: Account | undefined;
  reservation: Usage | undefined;

  /** Transient. */
  onAgenda = false;
  /** Transient: its entry among the nodes that wait for a slot. */
  ready: ReadyEntry | undefined;
  /** Transient: true while the host has its latest dispatch. */
  live = false;
  /** Transient: true while user code is being asked about it. */
  consulting = false;
  #path: string | undefined;

  constructor(
    readonly scope: Scope,
    readonly role: Role,
    readonly key: string,
    public step: Step,
    place?: Place,
  ) {
    const linked = role === "step";
    this.place = place ?? { value: this, rank: 0, incoming: linked ? [] : noEdges, outgoing: linked ? [] : noEdges };
  }

  /** Its address within the run, such as `review[3]/fetch~2`. */
  get path(): string {
    if (this.#path !== undefined) return this.#path;
    const name = this.generation === 1 ? this.key : `${this.key}~${this.generation}`;
    const { owner, kind } = this.scope;
    const separator = kind === "items" || kind === "rounds" ? "" : "/";
    return (this.#path = owner ? `${owner.path}${separator}${name}` : name);
  }

  /** False once it has been replaced or removed. */
  get current(): boolean {
    return this.place.value === this && !this.removed;
  }

  /** A step is layered: items outside, then rounds, then the work, to which gates, retries and recovery apply. */
  get layer(): "items" | "rounds" | "work" {
    if (this.role === "step" && (this.step.forEach || this.step.itemsFrom)) return "items";
    return this.step.repeat && (this.role === "step" || this.role === "item") ? "rounds" : "work";
  }

  /** True for a notice or an aide, which stands beside its scope's graph and is no part of it. */
  get aside(): boolean {
    return this.role === "notice" || this.role === "aide";
  }

  /** Whether its failure leaves its scope to go on. A call's is for its function to deal with. */
  get tolerated(): boolean {
    return this.role === "call" || this.aside || (this.role !== "round" && this.step.continueOnError);
  }

  /** Whether its attempts are user code's to carry out. */
  get hosted(): boolean {
    return hostedKinds.has(this.step.target.kind) && this.layer === "work";
  }
}

const hostedKinds: ReadonlySet<string> = new Set(["tool", "agent", "any", "script", "func", "step", "recovery"]);

/** The JSON text of a call's input. */
export function callInputOf({ call }: Node): string | undefined {
  return typeof call?.input === "object" ? JSON.stringify(call.input) : call?.input;
}

export function troubleOf(node: Node): Trouble {
  return (node.trouble ??= { fault: undefined, failures: 0, crashes: 0, cutOff: false, round: 0, lessons: [] });
}

/** The node whose definition a node comes from: itself or, for the notice of an `approve` rule, that rule's agent. */
export function authorOf(node: Node): Node {
  return (node.role === "notice" && node.interrupt?.holder) || node;
}

/** The step or call that an item or a round is part of. */
export function wholeOf(node: Node): Node {
  let whole = node;
  while ((whole.role === "item" || whole.role === "round") && whole.scope.owner) whole = whole.scope.owner;
  return whole;
}

import { Heap } from "heap-js";
import type { CallSpec, Delivery, Fault } from "../../model/calls.ts";
import type { Json, JsonObject } from "../../model/json.ts";
import type { Step, Workflow } from "../../model/workflow.ts";
import type { Node, Place } from "./node.ts";

export type ScopeKind = "workflow" | "items" | "rounds" | "calls";

/** A leaf that waits for a slot or, with `inner`, a container that has such leaves. */
export interface ReadyEntry {
  readonly node: Node;
  readonly inner: Scope | undefined;
  readonly tick: number;
}

/** A step's items, by index: its list if it has `for_each`, and what each came from. */
export interface Supply {
  readonly count: number;
  readonly list: readonly Json[] | undefined;
  /** A column for each parent, with an entry for each item. Node 0 stands for none. */
  readonly origins: readonly { readonly nodes: readonly number[]; readonly places: readonly number[] }[];
}

/** How many items join their scope with one event. Node numbers follow from it, so it is part of the journal's format. */
export const itemsPerEvent = 1000;

/** The state of a function's scope. */
export interface Calls {
  readonly byKey: Map<string, Place>;
  /** How many calls have had each name. */
  readonly counts: Map<string, number>;
  /** By the JSON text of a spec, so that the calls of a loop share one step. */
  readonly compiled: Map<string, { readonly spec: CallSpec; readonly step: Step }>;
  /** The latest call of each tool, agent and so on. */
  readonly latest: Map<string, Node>;
  /** The keys of its remarks and its spending. */
  readonly said: Set<string>;
  deliveries: Delivery[];
  /** How many deliveries it had taken when it began to wait, or -1 if it must be replayed to find out. */
  seen: number;
  /** Transient: how many its live dispatch has been given. */
  sent: number;
}

type Order = (a: ReadyEntry, b: ReadyEntry) => number;
const byNumber: Order = (a, b) => a.node.number - b.node.number;
const firstCome: Order = (a, b) => a.tick - b.tick || byNumber(a, b);
const byPriority: Order = (a, b) => b.node.step.priority - a.node.step.priority || firstCome(a, b);
const byEstimate: Order = (a, b) => a.node.step.estimate - b.node.step.estimate || firstCome(a, b);

const schedulers: ReadonlyMap<string, Order> = new Map([
  ["fifo", firstCome],
  ["priority", byPriority],
  ["shortest_job", byEstimate],
]);

export function isBuiltInScheduler(name: string): boolean {
  return schedulers.has(name);
}

/** Earlier items go first, so that items flow through a nested workflow's stages without a barrier. */
function orderOf(kind: ScopeKind, workflow: Workflow): Order {
  if (kind === "workflow") return schedulers.get(workflow.scheduler) ?? firstCome;
  return kind === "calls" ? byPriority : byNumber;
}

export class Scope {
  /** Every generation, in the order of joining. Removed nodes leave when it is next listed. */
  nodes: Node[] = [];
  removals = 0;
  /** By key. The id of a replaced step stays, and leads to its replacement. */
  names = new Map<string, Place>();
  /** The items or the rounds, in order. */
  readonly places: Place[] = [];
  /** The rounds from before a resume, which no longer count towards `repeat.max`. */
  pastRounds = 0;
  /** What its items are made from, until the last of them has joined. */
  supply: Supply | undefined;
  /** Transient: the JSON text of its items' results together, once a step has been given them. */
  resultsText: string | undefined;
  /** Its current nodes that have not ended, and the lingering scopes of those that have. */
  open = 0;
  /** Its current nodes whose failure is not tolerated, in the order of failing. */
  failed: Set<Node> | undefined;
  /** Set once it is failing or being cancelled. */
  closing: { readonly fault: Fault | undefined; readonly reason: string; cancelled?: boolean } | undefined;
  /** True when it was told to close twice, which stops `run_if: always` steps too. */
  forced = false;
  /** True while it still has nodes to stop although its owner has ended. */
  lingering = false;
  mutated = false;
  /** True if any of its steps has ever had a gate. */
  gated = false;

  /** The slots that are held beneath it. */
  executing = 0;
  /** How many of those leaves only wait their turn. */
  queued = 0;
  ready: Heap<ReadyEntry>;
  /** Transient: its entry in the enclosing scope's `ready`. */
  entry: ReadyEntry | undefined;
  /** Transient: what a plugin's scheduler chose, or "asking" while it is choosing. */
  choice: ReadyEntry | "asking" | undefined;

  /** When its workflow times out, or 0. */
  deadline = 0;
  /** For its owner's timeout: the time that it has been at work, and since when it is now (0 while it waits). */
  workedFor = 0;
  workingSince = 0;

  input: Json = null;
  overrides: JsonObject = {};
  vars: JsonObject = {};
  calls: Calls | undefined;
  /** How many nested workflows enclose it. */
  readonly depth: number;

  constructor(
    readonly kind: ScopeKind,
    readonly owner: Node | undefined,
    /** Its own, or else the nearest around it. */
    public workflow: Workflow,
  ) {
    this.depth = owner ? owner.scope.depth + (kind === "workflow" ? 1 : 0) : 0;
    this.ready = new Heap(orderOf(kind, workflow));
  }

  get slots(): number {
    return this.kind === "workflow" ? this.workflow.maxParallel : Infinity;
  }

  /** Forgets which nodes wait for a slot. They say so again when they are next looked at. */
  clearReady(): void {
    for (const { node, inner } of this.ready.toArray()) {
      if (inner) inner.entry = undefined;
      else node.ready = undefined;
    }
    this.ready = new Heap(orderOf(this.kind, this.workflow));
  }

  listed(): readonly Node[] {
    if (this.removals > 0) this.nodes = this.nodes.filter((node) => !node.removed);
    this.removals = 0;
    return this.nodes;
  }

  /** Its graph as it is now, without replaced nodes, notices and aides. */
  members(): Node[] {
    return this.nodes.filter((node) => node.current && !node.aside);
  }
}

/** A workflow with no steps and no settings of its own, for the steps of a `ctx.graph.run` inside another. */
export function blankWorkflow({ id, hash, name, version, maxParallel }: Workflow): Workflow {
  const definition = { id, shape: "steps", document: {} } as const;
  const settings = { scheduler: "fifo", onFailure: "cancel", applyMode: "immediate", maxParallel } as const;
  return { id, hash, name, version, definition, description: "", variables: {}, triggers: [], steps: [], ...settings };
}

/** The scope of the workflow that a node is, or is inside, a step of. */
export function workflowScopeOf(node: Node): Scope {
  let scope = node.scope;
  while (scope.kind !== "workflow" && scope.owner) scope = scope.owner.scope;
  return scope;
}

import type { ReadyStep } from "../model/calls.ts";
import type { JsonObject } from "../model/json.ts";

/** The key of the method that gives a builder's plan. A registered symbol is the same in every copy of the SDK. */
export const planOf: unique symbol = Symbol.for("regraft.graph");

/** The state as the host makes it, with none of the types that a graph's author gave to it. */
export interface UntypedState {
  get(key: string): unknown;
  set(key: string, value: unknown): void;
}

export interface PlanNode {
  readonly id: string;
  /** The step's fields, apart from its id and its dependencies. */
  readonly fields: JsonObject;
  readonly run?: Callback<[state: UntypedState, ctx: object]> | undefined;
  /** By the id of the node that the edge comes from. */
  readonly incoming: Map<string, Callback<[state: Pick<UntypedState, "get">]> | undefined>;
  readonly outgoing: PlanNode[];
}

/** A user's function. As a method it is bivariant, so it takes one that is written for a narrower state or context. */
type Callback<Arguments extends unknown[]> = { call(...args: Arguments): unknown }["call"];

/** What a builder has been told so far. */
export interface GraphPlan {
  readonly id: string;
  /** The workflow's own fields. */
  readonly fields: JsonObject;
  readonly nodes: Map<string, PlanNode>;
  readonly starts: Set<PlanNode>;
  select?: ((ready: readonly ReadyStep[]) => unknown) | undefined;
}

/** Every node that `sources` lead to, and themselves, each with the node that it was first reached from. */
export function reach(sources: Iterable<PlanNode>): Map<PlanNode, PlanNode | undefined> {
  const cameFrom = new Map<PlanNode, PlanNode | undefined>(Array.from(sources, (node) => [node, undefined]));
  for (const node of cameFrom.keys()) {
    for (const next of node.outgoing) if (!cameFrom.has(next)) cameFrom.set(next, node);
  }
  return cameFrom;
}

/** The ids round the cycle that a new edge would close, if it would close one. */
export function cycleThrough(from: PlanNode, to: PlanNode): string[] | undefined {
  // With this, a chain that is built from its end needs no search, like one that is built from its start.
  if (from !== to && from.incoming.size === 0) return undefined;
  const cameFrom = reach([to]);
  if (!cameFrom.has(from)) return undefined;
  const path = [];
  for (let at: PlanNode | undefined = from; at; at = cameFrom.get(at)) path.push(at.id);
  return [from.id, ...path.toReversed()];
}

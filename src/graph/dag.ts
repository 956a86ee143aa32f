/**
 * A place in a DAG. Its value can be swapped without touching an edge. Along every edge the rank never falls, which
 * bounds each search to the part of the graph that can matter.
 */
export interface Vertex<V, E> {
  value: V;
  rank: number;
  readonly incoming: Edge<V, E>[];
  readonly outgoing: Edge<V, E>[];
}

export interface Edge<V, E> {
  readonly from: Vertex<V, E>;
  readonly to: Vertex<V, E>;
  readonly data: E;
}

export function createVertex<V, E>(value: V): Vertex<V, E> {
  return { value, rank: 0, incoming: [], outgoing: [] };
}

/** Adds an edge with no check. Follow it with `assignRanks`, or precede it with `makeRoom`. */
export function link<V, E>(from: Vertex<V, E>, to: Vertex<V, E>, data: E): Edge<V, E> {
  const edge = { from, to, data };
  from.outgoing.push(edge);
  to.incoming.push(edge);
  return edge;
}

/** Removes an edge. The result puts it back where it was, if every later edit has been undone first. */
export function unlink<V, E>(edge: Edge<V, E>): () => void {
  const places = [edge.from.outgoing, edge.to.incoming].map((edges) => ({ edges, index: edges.lastIndexOf(edge) }));
  for (const { edges, index } of places) edges.splice(index, 1);
  return () => {
    for (const { edges, index } of places) edges.splice(index, 0, edge);
  };
}

export function findEdge<V, E>(from: Vertex<V, E>, to: Vertex<V, E>): Edge<V, E> | undefined {
  const edges = from.outgoing.length < to.incoming.length ? from.outgoing : to.incoming;
  return edges.find((edge) => edge.from === from && edge.to === to);
}

/** Ranks a whole graph by depth, and gives its vertices in an order that respects every edge. Those on or behind a cycle are left out. */
export function assignRanks<V, E>(vertices: readonly Vertex<V, E>[]): Vertex<V, E>[] {
  const order = vertices.filter((vertex) => vertex.incoming.length === 0);
  const arrived = new Map<Vertex<V, E>, number>();
  for (const vertex of order) {
    for (const { to } of vertex.outgoing) {
      to.rank = Math.max(to.rank, vertex.rank + 1);
      const count = to.incoming.length === 1 ? 1 : (arrived.get(to) ?? 0) + 1;
      if (count === to.incoming.length) order.push(to);
      else arrived.set(to, count);
    }
  }
  return order;
}

/** Small, so that a vertex put between two others leaves those behind it where they are. */
const rankStep = 2 ** -20;

function rerank<V, E>(vertex: Vertex<V, E>, rank: number, undo: (() => void)[]): void {
  const old = vertex.rank;
  undo.push(() => (vertex.rank = old));
  vertex.rank = rank;
}

/**
 * Prepares for an edge by moving the ranks that it would break. If the edge would close a cycle, nothing changes and
 * the result is that cycle, from `from` round to `from`. `undo` collects what restores the ranks.
 */
export function makeRoom<V, E>(from: Vertex<V, E>, to: Vertex<V, E>, undo: (() => void)[]): Vertex<V, E>[] | undefined {
  if (from.rank < to.rank) return undefined;
  if (from.incoming.length === 0 && from !== to) {
    // Nothing leads to it, so it can move ahead instead, however much lies behind `to`.
    rerank(from, to.rank - rankStep, undo);
    return undefined;
  }
  const cameFrom = new Map<Vertex<V, E>, Vertex<V, E> | undefined>([[to, undefined]]);
  for (const vertex of cameFrom.keys()) {
    if (vertex === from) {
      const path = [];
      for (let at: Vertex<V, E> | undefined = from; at; at = cameFrom.get(at)) path.push(at);
      return [from, ...path.toReversed()];
    }
    for (const { to: next } of vertex.outgoing) {
      if (next.rank <= from.rank && !cameFrom.has(next)) cameFrom.set(next, vertex);
    }
  }
  for (const vertex of cameFrom.keys()) rerank(vertex, from.rank + (vertex.outgoing.length === 0 ? rankStep : 0), undo);
  return undefined;
}

export function isAncestor<V, E>(ancestor: Vertex<V, E>, vertex: Vertex<V, E>): boolean {
  if (findEdge(ancestor, vertex)) return true;
  const seen = new Set([vertex]);
  for (const at of seen) {
    for (const { from } of at.incoming) {
      if (from === ancestor) return true;
      if (from.rank >= ancestor.rank) seen.add(from);
    }
  }
  return false;
}

/** Everything that `vertex` leads to, nearest first. */
export function descendants<V, E>(vertex: Vertex<V, E>): Set<Vertex<V, E>> {
  const seen = new Set(vertex.outgoing.map((edge) => edge.to));
  for (const at of seen) for (const { to } of at.outgoing) seen.add(to);
  return seen;
}

/** Everything that leads to `vertex`, nearest first. */
export function ancestors<V, E>(vertex: Vertex<V, E>): Set<Vertex<V, E>> {
  const seen = new Set(vertex.incoming.map((edge) => edge.from));
  for (const at of seen) for (const { from } of at.incoming) seen.add(from);
  return seen;
}

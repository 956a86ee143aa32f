import type { Vertex } from "./dag.ts";

export interface AncestryClaim<V, E> {
  readonly ancestor: Vertex<V, E>;
  readonly vertex: Vertex<V, E>;
}

/** A claim by places in the order. */
interface Span<C> {
  readonly claim: C;
  readonly from: number;
  readonly to: number;
}

/**
 * The claims that do not hold, given the order from `assignRanks`. A claim about a vertex outside the order is passed
 * over. A search for each claim would be quadratic on a long chain, so a spanning tree settles most of them at once,
 * and the rest share sweeps, 32 ancestors to each.
 */
export function falseClaims<V, E, C extends AncestryClaim<V, E>>(
  order: readonly Vertex<V, E>[],
  claims: readonly C[],
): C[] {
  if (claims.length === 0) return [];
  const places = new Map<Vertex<V, E>, number>();
  for (const vertex of order) places.set(vertex, places.size);
  const parents = order.map((vertex) => vertex.incoming.map((edge) => places.get(edge.from) ?? 0));
  const inTree = spanningTree(parents);
  const refuted = new Set<C>();
  const open: Span<C>[] = [];
  for (const claim of claims) {
    const from = places.get(claim.ancestor);
    const to = places.get(claim.vertex);
    if (to === undefined) continue;
    if (from === undefined || from >= to) refuted.add(claim);
    else if (!inTree(from, to)) open.push({ claim, from, to });
  }
  const reached = new Int32Array(order.length);
  for (const batch of batches(open)) for (const span of sweep(batch, parents, reached)) refuted.add(span.claim);
  return claims.filter((claim) => refuted.has(claim));
}

/** Hangs each place under its latest parent, and numbers the tree so that a subtree is one interval. */
function spanningTree(parents: readonly number[][]): (above: number, below: number) => boolean {
  const parent = parents.map((all) => all.reduce((a, b) => Math.max(a, b), -1));
  const size = parent.map(() => 1);
  for (let at = parent.length - 1; at >= 0; at--) {
    const up = parent[at] ?? -1;
    if (up >= 0) size[up] = (size[up] ?? 0) + (size[at] ?? 0);
  }
  const start: number[] = [];
  // The next free number under each place, one slot up, so that slot 0 serves the roots.
  const free = [0];
  for (const [at, up] of parent.entries()) {
    const first = free[up + 1] ?? 0;
    free[up + 1] = first + (size[at] ?? 0);
    start.push(first);
    free.push(first + 1);
  }
  return (above, below) => {
    const offset = (start[below] ?? 0) - (start[above] ?? 0);
    return offset > 0 && offset < (size[above] ?? 0);
  };
}

interface Batch<C> {
  /** The bit of each ancestor, in ascending order of place. */
  readonly bits: Map<number, number>;
  readonly spans: Span<C>[];
}

function batches<C>(spans: readonly Span<C>[]): Batch<C>[] {
  const all: Batch<C>[] = [];
  for (const span of spans.toSorted((a, b) => a.from - b.from)) {
    let batch = all.at(-1);
    if (!batch || (batch.bits.size === 32 && !batch.bits.has(span.from))) {
      batch = { bits: new Map(), spans: [] };
      all.push(batch);
    }
    if (!batch.bits.has(span.from)) batch.bits.set(span.from, 1 << batch.bits.size);
    batch.spans.push(span);
  }
  return all;
}

/** Carries each ancestor's bit down the stretch of the order that the batch covers. `reached` is left all zero. */
function sweep<C>({ bits, spans }: Batch<C>, parents: readonly number[][], reached: Int32Array): Span<C>[] {
  const first = spans[0]?.from ?? 0;
  const last = spans.reduce((most, span) => Math.max(most, span.to), first);
  for (const [place, bit] of bits) reached[place] = bit;
  for (let at = first + 1; at <= last; at++) {
    let mask = reached[at] ?? 0;
    for (const parent of parents[at] ?? []) mask |= reached[parent] ?? 0;
    reached[at] = mask;
  }
  const unreached = spans.filter(({ from, to }) => ((reached[to] ?? 0) & (bits.get(from) ?? 0)) === 0);
  reached.fill(0, first, last + 1);
  return unreached;
}

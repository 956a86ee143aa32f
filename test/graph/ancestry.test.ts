import fc from "fast-check";
import { expect, it } from "vitest";
import { falseClaims } from "../../src/graph/ancestry.ts";
import { ancestors, assignRanks, createVertex, link, type Vertex } from "../../src/graph/dag.ts";

function graph(size: number, edges: readonly (readonly [number, number])[]): Vertex<number, null>[] {
  const vertices = Array.from({ length: size }, (_, n) => createVertex<number, null>(n));
  for (const [a, b] of edges) {
    const [from, to] = [vertices[a], vertices[b]];
    if (from && to) link(from, to, null);
  }
  return vertices;
}

it("agrees with a search from each vertex", () => {
  const place = fc.nat(79);
  const property = fc.property(fc.array(fc.tuple(place, place), { maxLength: 300, size: "max" }), (pairs) => {
    const vertices = graph(
      80,
      pairs.filter(([a, b]) => a < b),
    );
    const claims = vertices.flatMap((vertex) => {
      const above = ancestors(vertex);
      return vertices.map((ancestor) => ({ ancestor, vertex, holds: above.has(ancestor) }));
    });
    const refuted = new Set(falseClaims(assignRanks(vertices), claims));
    expect(claims.filter((claim) => claim.holds === refuted.has(claim))).toHaveLength(0);
  });
  fc.assert(property, { seed: 1, numRuns: 50 });
});

it("settles a far claim from every vertex of a chain of 100,000", () => {
  const chain = graph(
    100_000,
    Array.from({ length: 99_999 }, (_, n) => [n, n + 1] as const),
  );
  const claims = chain.map((vertex, n) => ({ vertex, ancestor: chain[n >> 1] ?? vertex }));
  expect(falseClaims(assignRanks(chain), claims).map((claim) => claim.vertex.value)).toEqual([0]);
});

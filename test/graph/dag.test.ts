import fc from "fast-check";
import { expect, test } from "vitest";
import {
  ancestors,
  createVertex,
  descendants,
  findEdge,
  isAncestor,
  link,
  makeRoom,
  unlink,
} from "../../src/graph/dag.ts";

const size = 8;
const index = fc.nat(size - 1);
const batches = fc.array(
  fc.record({ edits: fc.array(fc.tuple(index, index), { maxLength: 8 }), undone: fc.boolean() }),
  { maxLength: 15, size: "max" },
);

const values = (vertices) => [...vertices].map((vertex) => vertex.value).toSorted((a, b) => a - b);
const shapeOf = (vertices) =>
  vertices.map(({ rank, incoming, outgoing }) => [
    rank,
    incoming.map((e) => e.from.value),
    outgoing.map((e) => e.to.value),
  ]);

function reachable(edges: Set<string>, from: number) {
  const seen = new Set<number>();
  const walk = (at) => {
    for (let to = 0; to < size; to++) if (edges.has(`${at}>${to}`) && !seen.has(to)) walk((seen.add(to), to));
  };
  walk(from);
  return [...seen].toSorted((a, b) => a - b);
}

test("random edits agree with a plain set of edges, and undoing them leaves no trace", () => {
  let cycles = 0;
  const property = fc.property(batches, (all) => {
    const vertices = Array.from({ length: size }, (_, value) => createVertex<number, null>(value));
    let edges = new Set<string>();
    for (const { edits, undone } of all) {
      const before = { shape: shapeOf(vertices), edges: new Set(edges) };
      const undo: (() => void)[] = [];
      for (const [a, b] of edits) {
        const [from, to] = [vertices[a]!, vertices[b]!];
        const known = findEdge(from, to);
        expect(known !== undefined).toBe(edges.delete(`${a}>${b}`));
        if (known) {
          undo.push(unlink(known));
          continue;
        }
        const cycle = makeRoom(from, to, undo)?.map((vertex) => vertex.value);
        expect(cycle !== undefined).toBe(a === b || reachable(edges, b).includes(a));
        if (cycle) {
          cycles++;
          expect([cycle[0], cycle[1], cycle.at(-1)]).toEqual([a, b, a]);
          expect(cycle.slice(2).every((next, at) => edges.has(`${cycle[at + 1]}>${next}`))).toBe(true);
          continue;
        }
        const edge = link(from, to, null);
        undo.push(() => unlink(edge));
        edges.add(`${a}>${b}`);
      }
      if (undone) {
        for (const step of undo.toReversed()) step();
        expect(shapeOf(vertices)).toEqual(before.shape);
        edges = before.edges;
      }
      const below = vertices.map(({ value }) => reachable(edges, value));
      expect(vertices.map((vertex) => values(descendants(vertex)))).toEqual(below);
      expect(vertices.map((a) => values(vertices.filter((b) => isAncestor(a, b))))).toEqual(below);
      expect(vertices.map((a) => values(vertices.filter((b) => ancestors(b).has(a))))).toEqual(below);
      expect(vertices.every(({ rank, outgoing }) => outgoing.every(({ to }) => rank <= to.rank))).toBe(true);
    }
  });
  fc.assert(property, { seed: 7, numRuns: 200 });
  expect(cycles).toBeGreaterThan(500);
});

test.each([
  ["end", (last, added) => [last, added]],
  ["head", (last, added) => [added, last]],
])("growing a chain at its %s moves one vertex each time", (_, ends) => {
  const undo: (() => void)[] = [];
  let last = createVertex(0);
  for (let value = 1; value <= 1000; value++) {
    const added = createVertex(value);
    const [from, to] = ends(last, added);
    makeRoom(from, to, undo);
    link(from, to, null);
    last = added;
  }
  expect(undo).toHaveLength(1000);
});

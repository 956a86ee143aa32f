import { create } from "@bufbuild/protobuf";
import fc from "fast-check";
import { expect, test } from "vitest";
import { graphMermaid, graphText } from "../../src/cli/format/graph.ts";
import { clip, printable } from "../../src/cli/format/text.ts";
import { variableValue } from "../../src/cli/option-values.ts";
import { GraphNodeSchema } from "../../src/gen/regraft/v1/graph_pb.ts";

const anyText = fc.oneof(fc.string({ unit: "binary-ascii" }), fc.string({ unit: "binary" }));

test("printable text has no control character but newline and tab, and JSON keeps its value", () => {
  const property = fc.property(anyText, (text) => {
    const hostile = `${text}\x9b\u202e`;
    expect(printable(hostile).replace(/[\n\t]/g, "")).not.toMatch(/[\p{Cc}\u202e]/u);
    expect(JSON.parse(printable(JSON.stringify(hostile)))).toBe(hostile);
  });
  fc.assert(property, { seed: 1 });
});

test("clipping gives one line, and never splits a character", () => {
  expect(clip("a\nb", 10)).toBe("a b");
  expect(clip("😀".repeat(4), 4)).toBe("😀😀😀😀");
  expect(clip("😀".repeat(50), 4)).toBe("😀😀😀…");
});

test("no name gets out of its Mermaid label", () => {
  const property = fc.property(anyText, (name) => {
    const drawn = graphMermaid([create(GraphNodeSchema, { id: "a", name })]);
    expect(drawn).toMatch(/^flowchart TD\n {2}n0\["[^"<>`%\n]*"\]$/);
  });
  fc.assert(property, { seed: 1 });
});

test("a chain of 50,000 steps is drawn in order", () => {
  const nodes = Array.from({ length: 50_000 }, (_, index) =>
    create(GraphNodeSchema, { id: `s${index}`, dependsOn: index > 0 ? [{ step: `s${index - 1}` }] : [] }),
  );
  expect(graphText(nodes.toReversed()).split("\n").at(-1)).toMatch(/^50000 +s49999 +← s49998$/);
});

test.each([
  ["3", 3],
  ["true", true],
  ["[1]", [1]],
  ['"3"', "3"],
  ["1.10", "1.10"],
  ["007", "007"],
  ["12e3", "12e3"],
  ["", ""],
])("--var reads %j as %j", (text, value) => {
  expect(variableValue(text)).toEqual(value);
});

import { expect, it } from "vitest";
import { compileOperations, readMutation } from "../../src/definition/index.ts";
import { defaultLimits } from "../../src/model/limits.ts";
import { refusalOf } from "./reading.ts";

const read = (text: string) => readMutation({ file: "m.yaml", text }, defaultLimits);

it("compiles the five operations, and leaves references to the live graph", () => {
  const { operations, ...rest } = read(`
expected_version: 3
scope: inner
operations:
  - add_node: { id: 007, tool: echo, depends_on: [old], input: "{{.older}}" }
  - remove_node: 010
  - remove_node: { id: b }
  - replace_node: { id: c, with: { agent_type: llm } }
  - add_edge: { from: 007, to: c, when: "input.go" }
  - remove_edge: { from: a, to: c }`);
  expect(rest).toEqual({ expectedVersion: 3, scope: "inner" });
  expect(compileOperations(operations)).toMatchObject([
    { kind: "add_node", step: { id: "007", references: ["older"] } },
    { kind: "remove_node", id: "010" },
    { kind: "remove_node", id: "b" },
    { kind: "replace_node", id: "c", step: { id: "c", target: { kind: "agent" } } },
    { kind: "add_edge", to: "c", dependency: { step: "007", when: { source: "input.go" } } },
    { kind: "remove_edge", from: "a", to: "c" },
  ]);
});

it("takes a bare list of operations", () => {
  expect(read("- remove_node: a")).toEqual({ operations: [{ remove_node: "a" }] });
});

it("gives every problem with its line", () => {
  const text = `operations:
  - add_nod: { id: a, tool: t }
  - add_node: { id: a, tool: t, input: "{{.x" }
  - add_edge: { from: a }
  - { remove_node: a, remove_edge: { from: a, to: b } }`;
  const { code, problems } = refusalOf(() => read(text));
  expect([code, problems.map((problem) => problem.line)]).toEqual(["invalid_mutation", [2, 3, 4, 5]]);
});

it.each([[null], [[]], [[{}]], [[{ add_node: { id: "f", func: true } }]]])(
  "refuses the operations %j",
  (operations) => {
    expect(refusalOf(() => compileOperations(operations)).code).toBe("invalid_mutation");
  },
);

import { describe, expect, it } from "vitest";
import { overlayStep } from "../../src/definition/index.ts";
import { chooseBranch } from "../../src/definition/nodes/condition.ts";
import type { Json, JsonObject } from "../../src/model/json.ts";
import { bindings, problemsOf, stepIn, workflowOf } from "./reading.ts";

const edge = (source: string, target: string, branch?: Json): JsonObject =>
  branch === undefined ? { source, target } : { source, target, branch };
const check = { id: "if", type: "condition", inputs: { left: 1, operator: "is_empty" } };

describe("nodes", () => {
  const document = {
    nodes: [{ id: "z" }, { id: "b" }, check, { id: "lost" }, { id: "start", type: "starter" }, { id: "both" }],
    edges: [
      edge("start", "z"),
      edge("start", "if"),
      edge("if", "b", false),
      edge("lost", "b"),
      edge("if", "both", "true"),
      edge("if", "both", "false"),
    ],
  };

  it("are ordered starters, conditions, then the rest by id", () => {
    const { steps, scheduler, onFailure } = workflowOf(document);
    expect([scheduler, onFailure]).toEqual(["priority", "continue"]);
    expect(steps.map((step) => `${step.id} ${step.target.kind} ${step.priority}`)).toEqual([
      "start pass 5",
      "if pass 4",
      "b any 3",
      "both any 2",
      "z any 1",
    ]);
  });

  it("take their items from their sources, down the branch of each edge", () => {
    const workflow = workflowOf(document);
    expect(stepIn(workflow, "start")).toMatchObject({ itemsFrom: [], flatten: true, input: undefined });
    expect(stepIn(workflow, "b")).toMatchObject({ itemsFrom: ["if"], dependsOn: [{ step: "if", branch: false }] });
    expect(stepIn(workflow, "both").dependsOn).toEqual([{ step: "if" }]);
    expect(stepIn(workflow, "if").branch?.({ left: [], operator: "is_empty" })).toBe(true);
  });

  it("are dropped with a warning if no starter reaches them", () => {
    expect(problemsOf(document)).toEqual([expect.stringMatching(/warning: node "lost": no starter/)]);
  });

  it("have five settings, keep the rest as config, and stay nodes under an overlay", () => {
    const settings = {
      maxRetries: 2,
      retryDelay: 60_000,
      timeout: 0,
      continueOnError: true,
      disabled: true,
      key: "$a",
    };
    const step = overlayStep(stepIn(workflowOf({ nodes: [{ id: "a", settings }] }), "a"), { config: { more: 1 } });
    expect(step).toMatchObject({ target: { kind: "any", name: "a" }, flatten: true, timeout: Infinity });
    expect(step).toMatchObject({ continueOnError: true, disabled: true });
    expect(step.retry).toEqual({
      maxAttempts: 3,
      initialDelay: 60_000,
      maxDelay: 60_000,
      multiplier: 1,
      jitter: false,
    });
    expect(step.config?.render(bindings())).toEqual({ key: "$a", more: 1 });
  });

  it.each<[JsonObject[], JsonObject[], RegExp]>([
    [[{ id: "a" }, { id: "a" }], [], /used twice/],
    [[{ id: "slack" }], [edge("slack", "slak")], /did you mean "slack"/],
    [[{ id: "a" }, { id: "b" }], [edge("a", "b"), edge("b", "a")], /cycle: a -> b -> a/],
    [[{ id: "a" }, { id: "b", inputs: "$a.x" }], [], /nodes\[1\].inputs[^]*add an edge from "a" to "b"/],
    [[{ id: "list" }, { id: "b", inputs: "$lsit.x" }], [], /warning.*stays as text/],
    [[{ id: "a", settings: { max_retries: 1 } }], [], /warning[^]*did you mean "maxRetries"/],
    [[check, { id: "b" }], [edge("if", "b")], /needs a branch/],
    [[{ id: "a" }, { id: "b" }], [edge("a", "b", "true")], /not a condition/],
    [[{ ...check, inputs: { left: 1, operator: "gt" } }], [], /needs right/],
    [[{ ...check, inputs: { left: 1, operator: ">", right: 1 } }], [], /one of eq, neq/],
  ])("report %j with %j", (nodes, edges, cause) => {
    expect(problemsOf({ nodes, edges })).toEqual([expect.stringMatching(cause)]);
  });
});

it.each<[Json, Json]>([
  ["$img.size", 3],
  ["$img-gen", { url: "u", tags: ["t"], "a-b": { c: 1 } }],
  [{ deep: ["$img-gen.a-b.c"] }, { deep: [1] }],
  ["$img-gen.tags[0] $img-gen.tags.0", "t t"],
  ["See $img-gen.url. It is $img.size$img.size", "See u. It is 33"],
  ["$5-off", "$5-off"],
  ["$img-copy", '{"size":3}-copy'],
  ["$5.n costs $5, $5.99 or $HOME in $imgs", "1 costs $5, $5.99 or $HOME in $imgs"],
  ["{$img.size} {{ '$img.size' }} {{.input}}", "{3} $img.size the input"],
])("the inputs %j give %j", (inputs, expected) => {
  const values = { img: { size: 3 }, "img-gen": { url: "u", tags: ["t"], "a-b": { c: 1 } }, 5: { n: 1 } };
  const ids = Object.keys(values);
  const nodes: JsonObject[] = [...ids.map((id) => ({ id })), { id: "use", inputs }];
  const workflow = workflowOf({ nodes, edges: ids.map((id) => edge(id, "use")) });
  expect(stepIn(workflow, "use").input?.render(bindings(values))).toEqual(expected);
});

describe("a condition", () => {
  it.each<[Json, string, Json, boolean]>([
    ["5", "eq", 5, true],
    ["007", "eq", "7", false],
    ["", "eq", 0, false],
    ["true", "eq", true, true],
    [{ a: 1, b: 2 }, "eq", { b: 2, a: 1 }, true],
    [null, "neq", "null", true],
    ["10", "gt", "9", true],
    ["12345678901234567891", "gt", "12345678901234567890", true],
    [2.5, "gte", "2.50", true],
    ["2024-01-02", "lt", "2024-02-01", true],
    [null, "lte", 1, false],
    ["a bug", "contains", "bug", true],
    [[1, 2], "contains", "2", true],
    [{}, "contains", "constructor", false],
    [null, "not_contains", "x", true],
    [{}, "is_empty", null, true],
    [0, "is_not_empty", null, true],
  ])("finds %j %s %j to be %j", (left, operator, right, expected) => {
    expect(chooseBranch({ left, operator, right })).toBe(expected);
  });

  it("fails on values that have no order", () => {
    expect(() => chooseBranch({ left: "many", operator: "gt", right: 5 })).toThrow('the text "many" against a number');
  });
});

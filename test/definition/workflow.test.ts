import { execFileSync } from "node:child_process";
import fs from "node:fs";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { compileDefinition, readWorkflow, readWorkflowAsync } from "../../src/definition/index.ts";
import { stepsFile } from "../../src/definition/shape/files.ts";
import { hashOf } from "../../src/model/hash.ts";
import type { JsonObject } from "../../src/model/json.ts";
import { defaultLimits } from "../../src/model/limits.ts";
import { compileSchema } from "../../src/model/schema.ts";
import { ownScheduler } from "../../src/model/workflow.ts";
import { bindings, problemsOf, refusalOf, stepIn, withStep, workflowOf } from "./reading.ts";

describe("a workflow", () => {
  it("has defaults, and takes its id from its file", () => {
    expect(workflowOf("steps: [{id: a, tool: echo}]", "workflows/ops/deploy.yml")).toMatchObject({
      id: "deploy",
      name: "deploy",
      variables: {},
      maxParallel: 10,
      scheduler: "fifo",
      onFailure: "cancel",
      applyMode: "immediate",
      timeout: undefined,
    });
  });

  it("keeps numbers as typed where text is meant, also once stored", () => {
    const text = "version: 1.10\nsteps:\n- {id: 007, tool: t}\n- {id: 1e3, tool: t, depends_on: [007], input: 1.10}";
    const workflow = workflowOf(text);
    const stored = compileDefinition(JSON.parse(JSON.stringify(workflow.definition)), defaultLimits);
    for (const { version, steps, hash } of [workflow, stored]) {
      expect(version).toBe("1.10");
      expect(steps).toMatchObject([{ id: "007" }, { id: "1e3", dependsOn: [{ step: "007" }], input: { source: 1.1 } }]);
      expect(hash).toBe(hashOf(JSON.stringify(workflow.definition)));
    }
    const json = workflowOf('{"version": 2.0, "steps": [{"id": 1e3, "tool": "t"}]}', "w.json");
    expect(json).toMatchObject({ version: "2.0", steps: [{ id: "1e3" }] });
  });

  it("ignores x- keys, which can hold anchors, but not inside the user's own values", () => {
    const { steps } = workflowOf(
      "x-a: &a {tool: echo, timeout: 5s}\nsteps: [{id: a, <<: *a, x-b: 1, input: {x-c: 1}}]",
    );
    expect(steps[0]?.source).toEqual({ id: "a", tool: "echo", timeout: "5s", input: { "x-c": 1 } });
  });

  it("passes memory to every step, and reads its own limit", () => {
    const workflow = workflowOf({ ...withStep({}), memory: "workflow", limit: { key: "{{.input}}", rate: "5/30s" } });
    expect(workflow.steps.map((step) => step.remembers)).toEqual([true, true]);
    expect(workflow.limit?.rate).toEqual({ count: 5, per: 30_000 });
    expect(workflow.limit?.key?.render(bindings())).toBe("the input");
  });
});

describe("problems", () => {
  it("come all at once, in order, each with its place and its cure", () => {
    const lines = ["steps:", "  - id: a", "    tol: echo", "    timeout: 30", "    input: {{.input}}"];
    const more = ["  - id: build", "    tool: echo", "    depends_on: [a, biuld]", '    when: "steps.c.ok"'];
    expect(problemsOf([...lines, ...more, "  - { id: c, tool: echo }"].join("\n"))).toEqual([
      'w.yaml:3:5  step "a": unknown key "tol"\n  did you mean "tool"?',
      'w.yaml:4:14  step "a": timeout 30 has no unit\n  write 30s if it is seconds, or 30ms if milliseconds',
      expect.stringMatching(/^w.yaml:5:12 {2}a template without quotes/),
      'w.yaml:8:21  step "build": depends on "biuld", which is not a step of this workflow\n  did you mean "build"?',
      'w.yaml:9:11  step "build": uses "c", which is not one of its ancestors\n  add "c" to its depends_on',
    ]);
  });

  it("have lines in JSON, and paths where there is no text", () => {
    const document = withStep({ disabled: "yes" });
    expect(problemsOf(JSON.stringify(document, null, 1), "w.json")).toEqual([expect.stringMatching(/^w.json:11:16 /)]);
    expect(problemsOf(document)).toEqual([expect.stringContaining("(at steps[1].disabled)")]);
  });

  it("show each cycle as its path", () => {
    const edges = { tail: "a", a: "c", b: "a", c: "b", self: "self" };
    const steps = Object.entries(edges).map(([id, from]) => ({ id, tool: "t", depends_on: from }));
    expect(problemsOf({ steps })).toEqual([
      expect.stringContaining("cycle: a -> b -> c -> a"),
      expect.stringContaining("cycle: self -> self"),
    ]);
  });

  it.each<[JsonObject, RegExp]>([
    [{ scheduler: ownScheduler }, /only for a graph/],
    [{ on_failure: "contine" }, /did you mean "continue"/],
    [{ output: "{{.gone}}" }, /output uses "gone"/],
    [{ output: "{{.secrets.KEY}}" }, /reads secrets.KEY/],
    [{ limit: { key: "{{.a}}", concurrency: 1 } }, /before any step runs/],
    [{ input_schema: { type: "objct" } }, /input_schema/],
    [{ steps: [] }, /empty list/],
    [{ steps: [{ id: "a" }] }, /needs one of agent_type, tool, workflow/],
    [{ steps: [{ id: "item", tool: "t" }] }, /"item" is reserved/],
    [{ steps: [{ id: 1.5, tool: "t" }] }, /only letters, digits/],
    [withStep({ id: "a", depends_on: [] }), /used twice/],
  ])("refuse %j", (fields, cause) => {
    expect(problemsOf({ ...withStep({}), ...fields })).toEqual([expect.stringMatching(cause)]);
  });

  it("stop at a thousand", () => {
    const steps = Array.from({ length: 1500 }, (_, n) => ({ id: `s${n}`, tool: "t", timeout: 1 }));
    const problems = problemsOf({ steps });
    expect([problems.length, problems.at(-1)]).toEqual([1001, expect.stringContaining("and 500 more")]);
  });

  it.each([4, 50])("name the limit on steps, given %i", (count) => {
    const text = `steps:\n${Array.from({ length: count }, (_, n) => `- {id: s${n}, tool: t}\n`).join("")}`;
    const limited = (fileSteps: number) => readWorkflow({ file: "w.yaml", text }, { ...defaultLimits, fileSteps });
    expect(limited(3).problems).toMatchObject([{ message: expect.stringContaining("limits.file_steps") }]);
    expect(limited(count).problems).toEqual([]);
  });

  it("are reported, never thrown, whatever a field holds", () => {
    const keys = [
      "id",
      "tool",
      "depends_on",
      "interrupt",
      "recovery_policy",
      "replacement",
      "notify",
      "repeat",
      "limit",
    ];
    const more = ["steps", "nodes", "edges", "source", "target", "inputs", "settings", "type", "when", "step", "key"];
    const key = fc.constantFrom(...keys, ...more, "constructor", "__proto__", "items_from", "for_each", "config");
    const leaf = fc.constantFrom(null, true, 0, 1.5, "", "a", "condition", "$a.b", "{{.a}}", "{{");
    const { map } = fc.letrec((tie) => ({
      value: fc.oneof({ maxDepth: 4 }, leaf, fc.array(tie("value"), { maxLength: 3 }), tie("map")),
      map: fc.dictionary(key, tie("value"), { maxKeys: 5 }),
    }));
    const property = fc.property(fc.constantFrom("steps", "nodes"), map, map, (list, entry, rest) => {
      const text = JSON.stringify({ ...rest, [list]: [{ id: "a", ...entry }] });
      const { workflow, problems } = readWorkflow({ file: "w.json", text }, defaultLimits);
      expect(workflow === undefined).toBe(problems.some((problem) => !problem.warning));
    });
    fc.assert(property, { seed: 1, numRuns: 1000 });
  });
});

describe("code", () => {
  it("makes a script one step with no timeout, whose output is the run's", () => {
    const definition = { id: "a.b", shape: "script", document: { id: "a.b", max_parallel: 4 }, code: "c0de" } as const;
    const workflow = compileDefinition(definition, defaultLimits);
    expect(workflow).toMatchObject({ maxParallel: 4, hash: hashOf(JSON.stringify(definition)) });
    expect(workflow.steps).toMatchObject([{ id: "main", target: { kind: "script" }, timeout: Infinity }]);
    expect(workflow.output?.render(bindings({ main: [1] }))).toEqual([1]);
  });

  it("gives a graph its functions, predicates and scheduler, which a file may not have", () => {
    const steps: JsonObject[] = [
      { id: "a", func: true },
      { id: "b", tool: "t", depends_on: [{ step: "a", predicate: true }] },
    ];
    const document = { scheduler: ownScheduler, steps };
    const workflow = compileDefinition({ id: "g", shape: "graph", document }, defaultLimits);
    expect(stepIn(workflow, "a").target).toEqual({ kind: "func", name: "a" });
    expect(stepIn(workflow, "b").dependsOn).toEqual([{ step: "a", predicate: true }]);
    const refusal = refusalOf(() => compileDefinition({ id: "g", shape: "steps", document }, defaultLimits));
    expect(refusal).toMatchObject({
      code: "invalid_workflow",
      message: expect.stringMatching(/"func"[^]*"predicate"/),
    });
  });
});

it("reads long text in another process with the same result", async () => {
  execFileSync(process.execPath, ["build.mjs", "definition/read.entry"]);
  const step = (n: number): string => `- id: 0${n}\n  tool: echo\n  depends_on: [${n ? `0${n - 1}` : ""}]\n`;
  const text = `steps:\n${Array.from({ length: 4000 }, (_, n) => step(n)).join("")}`;
  const { workflow } = await readWorkflowAsync({ file: "w.yaml", text }, defaultLimits);
  expect(workflow?.hash).toBe(workflowOf(text).hash);
  const { problems } = await readWorkflowAsync({ file: "w.yaml", text: `${text}  timeout: 3` }, defaultLimits);
  expect(problems).toMatchObject([{ line: 12_002, column: 12 }]);
});

it("describes the file as JSON Schema too", () => {
  const schema = compileSchema(stepsFile.schema);
  expect(schema.check(withStep({ timeout: "1m30s", interrupt: [{ approvers: "leads" }], "x-a": 1 }))).toBeUndefined();
  const slips: JsonObject[] = [{ timeout: 30 }, { interupt: {} }, { workflow: "w" }];
  for (const fields of slips) expect(schema.check(withStep(fields))).toBeDefined();
});

it.each(["docs/workflows.md", "docs/nodes-and-edges.md"])("reads the examples in %s", (page) => {
  const examples = [...fs.readFileSync(page, "utf8").matchAll(/^```yaml\n([^]*?)^```/gm)];
  expect(examples).not.toEqual([]);
  for (const [, text = ""] of examples) expect(problemsOf(text)).toEqual([]);
});

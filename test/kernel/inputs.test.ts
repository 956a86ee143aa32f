import { expect, test } from "vitest";
import { probe, rig } from "./rig.ts";

const plugins = [{ name: "p", agents: { parrot: { run: (input) => input } } }];
const echo = (id, fields = {}) => ({ id, tool: "echo", ...fields });
const outputs = (run) => Object.fromEntries(run.steps.map((step) => [step.id, step.output]));
const nested = (depth) => JSON.parse("[".repeat(depth) + "]".repeat(depth));

test("a step with no input gets the run's, its dependency's, or those of all its dependencies", async () => {
  const all = { depends_on: ["text", "skipped", "first"] };
  const steps = [
    echo("first"),
    echo("text", { input: "hi" }),
    echo("skipped", { when: "false" }),
    echo("one", { depends_on: "text" }),
    echo("tool", all),
    { id: "agent", agent_type: "parrot", ...all },
    { id: "nested", workflow: "inner", ...all },
    echo("explicit", { input: null }),
  ];
  const r = await rig([{ steps }, { id: "inner", output: "{{.input}}", steps: [echo("e")] }], { plugins });
  const byId = { text: "hi", skipped: null, first: { n: 1 } };
  expect(outputs(await r.run({ n: 1 }))).toEqual({
    ...byId,
    one: "hi",
    tool: byId,
    agent: 'hi\n\n{"n":1}',
    nested: byId,
    explicit: null,
  });
});

test("data is never rendered again", async () => {
  const r = await rig({
    output: "{{.b}} {{.vars.v}}",
    steps: [echo("a"), echo("b", { depends_on: "a", input: "<{{.a}}>" })],
  });
  const run = await r.run("{{.run.id}}", { variables: { v: "{{ 1 + 1 }}" } });
  expect(run.output).toBe("<{{.run.id}}> {{ 1 + 1 }}");
});

test("a run's variables override the workflow's, also after a restart", async () => {
  const r = await rig({
    variables: { a: 1, b: 2 },
    output: "{{.vars}}",
    steps: [probe("x", {}, { hold: true })],
  });
  const id = await r.start(null, { variables: { b: 3, c: 4 } });
  await r.restart();
  r.release("x");
  expect((await r.engine.wait(id)).output).toEqual({ a: 1, b: 3, c: 4 });
});

test("input_schema fills in defaults, and an input that does not fit starts no run", async () => {
  const schema = { type: "object", properties: { n: { type: "integer", default: 5 } } };
  const r = await rig({ input_schema: schema, steps: [echo("a")] });
  await expect(r.start({ n: "x" })).rejects.toMatchObject({
    code: "invalid_input",
    message: expect.stringMatching(/n must be integer/),
  });
  expect(await r.engine.list()).toEqual([]);
  expect((await r.run()).output).toEqual({ a: { n: 5 } });
});

test("a missing key fails the step that reads it, or the run if its output reads it", async () => {
  const r = await rig([
    { steps: [echo("a", { input: "{{.input.nmae}}", retry_policy: {} })] },
    { id: "late", output: "{{.a.nmae}}", steps: [echo("a")] },
  ]);
  const error = { code: "expression_failed", message: expect.stringContaining('did you mean "name"') };
  expect(await r.run({ name: 1 })).toMatchObject({ status: "failed", error: { ...error, stepId: "a" } });
  expect(await r.engine.run("late", { name: 1 })).toMatchObject({ status: "failed", error });
});

test.each([
  ['{"n": 1}', { type: "object" }, { output: { n: 1 } }],
  ['Here:\n```json\n{"n": 1}\n```', { type: "object" }, { output: { n: 1 } }],
  ["plain words", { type: "string" }, { output: "plain words" }],
  ["42", { type: "string" }, { output: "42" }],
  ["no", { type: "object" }, { error: { code: "invalid_output", output: "no" } }],
  ["{}", { type: "object", required: ["n"] }, { error: { code: "invalid_output", output: "{}" } }],
])("an agent's answer %j under output_schema %j", async (answer, schema, step) => {
  const r = await rig({ steps: [{ id: "a", agent_type: "parrot", output_schema: schema }] }, { plugins });
  expect((await r.run(answer)).steps[0]).toMatchObject(step);
});

test("a tool's text is not parsed for output_schema, and a misfit is retried", async () => {
  const fields = { output_schema: { type: "object" }, retry_policy: { max_attempts: 2, initial_delay: "0s" } };
  const r = await rig({ steps: [probe("a", fields, { value: "{}" })] });
  expect((await r.run()).steps[0]).toMatchObject({ attempts: 2, error: { code: "invalid_output" } });
});

test("the JSON in an agent's answer is held to the depth limit", async () => {
  const r = await rig({ steps: [{ id: "a", agent_type: "parrot", output_schema: { type: "array" } }] }, { plugins });
  expect((await r.run("[".repeat(50_000) + "]".repeat(50_000))).error?.code).toBe("too_deep");
});

test("an input at the limits is taken, and one past them starts no run", async () => {
  const r = await rig({ output: "ok", steps: [echo("a")] }, { limits: { valueBytes: 2000 } });
  expect((await r.run("é".repeat(999))).status).toBe("completed");
  expect((await r.run(nested(500))).status).toBe("completed");
  await expect(r.start("é".repeat(1000))).rejects.toMatchObject({ code: "too_large" });
  await expect(r.start(nested(501))).rejects.toMatchObject({ code: "too_deep" });
  await expect(r.start(null, { variables: { v: "x".repeat(2000) } })).rejects.toMatchObject({ code: "too_large" });
});

test.each([
  ["the input", { steps: [echo("a", { input: "{{.input}}{{.input}}" })] }],
  ["the input", { steps: [echo("a"), echo("b"), { id: "c", agent_type: "parrot", depends_on: ["a", "b"] }] }],
  ["the config", { steps: [echo("a", { config: { x: "{{.input}}", y: "{{.input}}" } })] }],
  ["the output", { steps: [{ id: "a", tool: "twice" }] }],
  ["the run's output", { steps: [echo("a"), echo("b")] }],
])("%s fails with too_large when it outgrows the limit", async (what, workflow) => {
  const twice = { name: "q", tools: { twice: { run: (text) => text + text } } };
  const r = await rig(workflow, { plugins: [...plugins, twice], limits: { valueBytes: 2000 } });
  const { error } = await r.run("x".repeat(1500));
  expect(error).toMatchObject({ code: "too_large", message: expect.stringMatching(`^${what} is .*value_bytes`) });
});

test("a value that holds one part too often for any string fails its step", async () => {
  const r = await rig({ steps: [echo("a", { input: Array.from({ length: 1000 }, () => "{{.input}}") })] });
  expect((await r.run("x".repeat(1_000_000))).error).toMatchObject({ code: "too_large", stepId: "a" });
});

test("the node limit refuses a workflow at its start, and items, rounds and nested steps as they come", async () => {
  const many = (count) => Array.from({ length: count }, (_, index) => echo(`s${index}`));
  const r = await rig(
    [
      { steps: many(6) },
      { id: "five", steps: many(5) },
      { id: "items", steps: [echo("a", { for_each: [1, 2, 3, 4, 5] })] },
      { id: "rounds", steps: [echo("a", { repeat: { until: "false", max: 100 } })] },
      { id: "nests", steps: [{ id: "a", workflow: "five" }] },
    ],
    { limits: { runNodes: 5 } },
  );
  await expect(r.start()).rejects.toMatchObject({ code: "too_many_nodes" });
  expect((await r.engine.run("five")).status).toBe("completed");
  for (const id of ["items", "rounds", "nests"]) expect((await r.engine.run(id)).error?.code).toBe("too_many_nodes");
});

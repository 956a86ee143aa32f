import fc from "fast-check";
import { expect, test } from "vitest";
import { toTemplate } from "../../plugins/_bundled/_planner/references.ts";
import { compileTemplate } from "../../src/expression/index.ts";
import { rig } from "../kernel/rig.ts";
import { scripted } from "../scripts/scripted.ts";
import { lastText, mockModel } from "./mock-model.ts";

const probe = (id, input = {}, more = {}) => ({ id, tool: "probe", input: { name: id, ...input }, ...more });
const good = [probe("fine")];

/** The model gives each plan in turn, and then the last one again. */
async function planning(plans, config = {}, fields = {}) {
  const model = await mockModel((_, count) => {
    const plan = plans[Math.min(count, plans.length) - 1];
    return typeof plan === "string" ? plan : JSON.stringify({ steps: plan });
  });
  const steps = [
    { id: "plan", agent_type: "planner", input: "Go", config: { tools: ["probe", "shell"], ...config }, ...fields },
    { id: "after", tool: "echo", depends_on: "plan", input: "{{.plan}}" },
  ];
  const plugins = [{ name: "helpers", agents: { parrot: { run: (prompt) => ({ heard: prompt }) } } }];
  return { model, r: await rig({ steps, output: "{{.after}}" }, { ...model.options, plugins }) };
}

test("the plan runs inside the planner, in parallel where it can, and a dependent gets its result", async () => {
  const { r, model } = await planning([
    [
      probe("a", { hold: true, value: { list: [7] } }),
      probe("b", { hold: true }),
      probe("c", { value: { n: "{{.a.list[0]}}", text: "{ {{ .a.list }} }" } }),
    ],
  ]);
  const id = await r.start();
  await Promise.all([r.started("a"), r.started("b")]);
  r.release("a");
  await r.event(id, "step.completed", "plan/steps/a");
  await r.restart();
  await r.started("b", 2);
  expect(r.called()).toEqual(["a", "b", "b"]);
  r.release("b");
  expect((await r.engine.wait(id)).output).toEqual({ n: 7, text: "{ [7] }" });
  expect(await r.history(id, ["graph.mutated"])).toMatchObject([{ stepId: "plan/steps" }]);
  expect(model.requests).toHaveLength(1);
  expect(model.requests[0].messages[0].content).toMatch(/"name":"shell"/);
  expect(model.requests[0].messages[0].content).not.toMatch(/"name":"exec"/);
});

test.each([
  ["prose", "I would rather not", "JSON"],
  ["a tool that is not listed", [{ id: "a", tool: "exec", input: { command: ["true"] } }], '"exec" is not one of'],
  ["a secret", [probe("a", { value: "{{.secrets.MOCK_KEY}}" })], 'it uses "secrets"'],
  ["a step named secrets", [probe("secrets"), probe("a", { value: "{{.secrets.MOCK_KEY}}" })], "id is taken"],
  ["a step outside the plan", [probe("a", {}, { depends_on: ["after"] })], 'it uses "after"'],
  ["a cycle", [probe("a", { value: "{{.b}}" }), probe("b", { value: "{{.a}}" })], 'it uses "b"'],
  ["an id twice", [probe("a"), probe("a")], "id is taken"],
  ["too many steps", ["a", "b", "c"].map((id) => probe(id)), "2"],
  ["a wrong input", [probe("a"), { id: "b", tool: "shell", input: { scrip: "x", stdin: "{{.a}}" } }], "does not fit"],
  ["data as code", [probe("a"), { id: "b", tool: "shell", input: { script: "echo {{.a}}" } }], "would run as code"],
  ...Object.entries({
    recovery_policy: { replacement: { tool: "exec" } },
    interrupt: { notify: { tool: "exec" } },
    workflow: "w",
    agent_type: "llm",
    config: { root: "/" },
    "x-own": 1,
  }).map(([field, value]) => [field, [probe("a", {}, { [field]: value })], field]),
])("a plan with %s goes back to the model, and none of it runs", async (_, bad, problem) => {
  const { r, model } = await planning([bad, good], { max_steps: 2 });
  expect((await r.run()).output).toBe("fine");
  expect(r.called()).toEqual(["fine"]);
  expect(lastText(model.requests[1])).toContain(problem);
});

test("it gives up after max_plans, when the model sees no way, and with no tools", async () => {
  const stubborn = await planning(["no"], { max_plans: 2 });
  expect([(await stubborn.r.run()).error?.code, stubborn.model.requests.length]).toEqual(["no_plan", 2]);
  const honest = await planning(['{"steps":[],"reason":"nothing can fly"}']);
  expect((await honest.r.run()).error).toMatchObject({ code: "no_plan", message: expect.stringContaining("can fly") });
  const bare = await planning([good], { tools: null });
  expect([(await bare.r.run()).error?.code, bare.model.requests.length]).toEqual(["invalid_input", 0]);
});

test("a step that fails is not planned again, and a resume goes on from it", async () => {
  const { r, model } = await planning([[probe("a"), probe("b", { fails: 1 })]]);
  const { id, error } = await r.run();
  expect(error).toMatchObject({ stepId: "plan/steps/b" });
  await r.engine.resume(id);
  expect([(await r.engine.wait(id)).output, r.called(), model.requests.length]).toEqual(["b", ["a", "b", "b"], 1]);
});

test("a retry plans afresh, knowing what went wrong", async () => {
  const retry = { retry_policy: { max_attempts: 2, initial_delay: "0s" } };
  const { r, model } = await planning([[probe("a", { fails: 9 })], good], {}, retry);
  expect((await r.run()).output).toBe("fine");
  expect(model.requests[1].messages[0].content).toContain("a failed");
});

test.each([true, false])(
  "an approve rule holds a planned step, with its real input (approved: %s)",
  async (approved) => {
    const plan = [probe("a", { value: "danger" }), probe("b", { name: "{{.a}}" }), probe("c")];
    const { r } = await planning([plan], { approve: [{ tool: "probe", when: 'input.name == "danger"' }] });
    const id = await r.start();
    const [interrupt] = await r.asked(id);
    expect([interrupt.input, r.called()]).toEqual([{ name: "danger" }, ["a"]]);
    await r.engine.answer(interrupt.id, { approved, feedback: "not today" });
    const { output, error } = await r.engine.wait(id);
    if (!approved) expect(error?.message).toMatch(/steps\/b" was rejected by .*: not today/);
    expect([error?.code ?? output, r.called()]).toEqual(approved ? ["c", ["a", "danger", "c"]] : ["rejected", ["a"]]);
  },
);

test("a listed agent is given text, whatever a reference holds", async () => {
  const plan = [probe("a", { value: [{ file: "key.pem" }] }), { id: "b", tool: "parrot", input: "{{.a}}" }];
  const { r } = await planning([plan], { tools: ["probe", "parrot"] });
  expect((await r.run()).output).toEqual({ heard: '[{"file":"key.pem"}]\n' });
});

test("whatever a model writes, only its plain references are ever evaluated", () => {
  const pieces = ["{", "}", "{{", "}}", "'", " ", ".", "a", "{{.a}}", "{{ secrets.K }}", "{{ '{{' }}", "\\"];
  const texts = fc.array(fc.constantFrom(...pieces), { maxLength: 12 }).map((parts) => `>${parts.join("")}`);
  const property = fc.property(texts, (text) => {
    const used = new Set<string>();
    const template = compileTemplate(
      toTemplate(text, (id) => used.add(id)),
      ({ message }) => expect.unreachable(message),
    );
    fc.pre([...used].every((id) => id === "a") && !text.includes(".a."));
    const rendered = template.render({ lookup: () => "A", secret: () => expect.unreachable() } as any);
    expect(rendered).toBe(text.replaceAll(/\{\{ *\.a *\}\}/g, "A"));
  });
  fc.assert(property, { seed: 6, numRuns: 2000 });
});

test("any function can run steps as a graph, and a refusal stays one on resume", async () => {
  const r = await scripted(async (ctx) => {
    const steps = [probe("a", { value: "{{.vars.n}}" }), { id: "b", tool: "echo", depends_on: "a" }];
    await ctx.tool("probe", { name: "got", value: await ctx.graph.run(steps, { config: { n: 2 } }) });
    return ctx.graph.run([probe("never"), { id: "c", tool: "absent" }]);
  });
  const { id, error } = await r.run();
  expect(error).toMatchObject({ code: "invalid_workflow", message: expect.stringContaining('"absent"') });
  await r.engine.resume(id);
  expect((await r.engine.wait(id)).error?.code).toBe("invalid_workflow");
  expect(r.calls.map(({ input }) => input.value)).toEqual([2, { b: 2 }]);
});

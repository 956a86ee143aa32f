import { expect, test } from "vitest";
import { probe, rig, states } from "../kernel/rig.ts";
import { scripted } from "../scripts/scripted.ts";
import { lastText, mockModel } from "./mock-model.ts";

const replacements = [
  { name: "mirror", description: "Try the mirror", with: { input: { name: "mirror", fails: 9 } } },
  { name: "cache", with: { tool: "echo" } },
];
const failing = (policy, fields = {}) =>
  probe("a", { recovery_policy: { replacements, ...policy }, ...fields }, { fails: 9 });
const decisions = async (r, id) =>
  (await r.history(id, ["step.recovery.decided"])).map(
    ({ payload: { value } }) => `${value.strategy}: ${value.reason}`,
  );

/** The model makes each choice in turn, and then the last one again. */
async function advised(choices, workflow = {}, policy = {}) {
  const model = await mockModel((_, count) =>
    JSON.stringify({ reason: `reason ${count}`, choice: choices[Math.min(count, choices.length) - 1] }),
  );
  const steps = [failing({ handler: "advisor", ...policy })];
  return { model, r: await rig({ steps, output: "{{.a}}", ...workflow }, model.options) };
}

test("a model chooses in each round, each choice is laid over the original step, and its reasons are events", async () => {
  const config = { model: "{{.vars.model}}", system: "Prefer fresh data." };
  const variables = { model: "local/wise" };
  const { r, model } = await advised(["retry", "use mirror", "use cache"], { variables }, { config });
  const run = await r.run();
  expect([run.output, r.called()]).toEqual([{ name: "a", fails: 9 }, ["a", "a", "mirror"]]);
  expect(await decisions(r, run.id)).toEqual(["retry: reason 1", "replace_node: reason 2", "replace_node: reason 3"]);
  expect([run.usage.tokens, states(run)["a.recovery"]]).toEqual([model.spent(), "completed"]);
  expect(model.requests[0]).toMatchObject({ model: "wise" });
  expect(model.requests[0].messages[0].content).toContain("Prefer fresh data.");
  expect(JSON.parse(lastText(model.requests[2]))).toMatchObject({
    error: { message: "mirror failed" },
    choices: { "use mirror": "Try the mirror" },
  });
});

test.each([
  ["give up", "fail_fast: reason 1"],
  ["use exec", 'fail_fast: the recovery handler "advisor" failed: the model\'s answer does not fit'],
])("after the choice %j, the step fails with its own error", async (choice, decision) => {
  const { r } = await advised([choice]);
  const { id, error } = await r.run();
  expect([error?.message, await decisions(r, id)]).toEqual(["a failed", [expect.stringContaining(decision)]]);
});

test("the model is not asked beyond the run's budget", async () => {
  const { r, model } = await advised(["use cache"], { budget: { tokens: 20 } });
  const { id } = await r.run();
  expect([model.requests.length, await decisions(r, id)]).toEqual([
    0,
    [expect.stringContaining("budget of 20 tokens")],
  ]);
});

test("a permanent error is offered no retry, and with nothing else to offer costs nothing", async () => {
  const model = await mockModel(() => '{"reason":"r","choice":"use replacement"}');
  const broken = (id, policy) => ({ id, tool: "sleep", input: "x", continue_on_error: true, recovery_policy: policy });
  const steps = [
    broken("a", { handler: "advisor" }),
    broken("b", { handler: "advisor", replacement: { tool: "echo" } }),
  ];
  const r = await rig({ steps }, model.options);
  expect((await r.run()).output).toEqual({ b: "x" });
  expect(model.requests.map((request) => Object.keys(JSON.parse(lastText(request)).choices))).toEqual([
    ["use replacement", "give up"],
  ]);
});

const handlers = {
  name: "handlers",
  recovery: {
    /** Asks a model and then the probe, whose value is the decision. */
    patient: {
      durable: true,
      async decide(_, ctx) {
        if (ctx.config.ask) await ctx.tool("model", "What now?");
        return ctx.tool("probe", { name: "handler", hold: true, value: ctx.config.decision });
      },
    },
    plain: ({ step }) => step.metadata,
  },
};
const useCache = { strategy: "replace_node", replacement: "cache" };
const patient = { handler: "patient", config: { decision: useCache } };

test("a user's durable handler outlasts a restart, and pays for its model call once", async () => {
  const model = await mockModel(() => "hm");
  const steps = [failing({ ...patient, config: { ...patient.config, ask: true } })];
  const r = await rig({ steps }, { ...model.options, plugins: [handlers] });
  const id = await r.start();
  await r.started("handler");
  await r.restart();
  r.release("handler");
  expect([(await r.engine.wait(id)).status, model.requests.length]).toEqual(["completed", 1]);
});

test("a handler is stopped with its run, and asked afresh when the step fails again after a resume", async () => {
  const r = await rig({ steps: [failing(patient)] }, { plugins: [handlers] });
  const id = await r.start();
  await r.started("handler");
  await r.engine.cancel(id);
  expect(states(await r.engine.wait(id))).toEqual({ a: "cancelled", "a.recovery": "cancelled" });
  r.release("handler");
  await r.engine.resume(id);
  expect([(await r.engine.wait(id)).status, r.called()]).toEqual(["completed", ["a", "handler", "a", "handler"]]);
});

test("a handler is stopped when a mutation replaces its step", async () => {
  const r = await rig({ steps: [failing(patient)] }, { plugins: [handlers] });
  const id = await r.start();
  await r.started("handler");
  await r.engine.mutate(id, [{ replace_node: { id: "a", with: { tool: "echo" } } }]);
  expect(states(await r.engine.wait(id))).toEqual({ a: "cancelled", "a.recovery": "cancelled", "a~2": "completed" });
});

test("each item, and a script's call, has a handler of its own", async () => {
  const config = { decision: { strategy: "replace_node", replacement: "{{.item}}" } };
  const named = ["x", "y"].map((name) => ({ name, with: { tool: "echo", input: name } }));
  const each = failing({ handler: "patient", config, replacements: named }, { for_each: ["y", "x"] });
  const r = await scripted(
    async (ctx) => [
      await ctx.workflow("each"),
      await ctx.tool("probe", { name: "a", fails: 9 }, { recovery: { ...patient, replacements } }),
    ],
    { plugins: [handlers], others: [{ id: "each", steps: [each] }], alwaysReplay: true },
  );
  r.release("handler");
  expect((await r.run()).output).toEqual([{ a: ["y", "x"] }, { name: "a", fails: 9 }]);
});

test.each([{ replacement: "absent" }, { replacement: { tool: "echo" } }, { replacement_agent: "llm" }, {}])(
  "where replacements are listed, no handler can answer %j",
  async (answer) => {
    const steps = [failing({ handler: "plain" }, { metadata: { strategy: "replace_node", ...answer } })];
    const r = await rig({ steps }, { plugins: [handlers] });
    const { id, status } = await r.run();
    expect([status, await decisions(r, id)]).toEqual(["failed", [expect.stringContaining("declares (mirror, cache)")]]);
  },
);

test.each([
  [{ strategy: "retry" }, "only a handler uses replacements"],
  [{ handler: "advisor", replacements: [replacements[1], replacements[1]] }, 'two replacements are named "cache"'],
  [{ handler: "advisor", replacements: [{ name: "x", with: { tol: "echo" } }] }, 'unknown key "tol"'],
  [{ handler: "advisor", replacements: [{ name: "x", with: { input: "{{.b}}" } }] }, '"b"'],
  [{ handler: "advisor", replacements: [{ name: "x", with: { tool: "absent" } }] }, 'needs the tool "absent"'],
])("the policy %j is refused before anything runs", async (policy, message) => {
  await expect(rig({ steps: [failing(policy), probe("b")] }).then((r) => r.start())).rejects.toThrow(message);
});

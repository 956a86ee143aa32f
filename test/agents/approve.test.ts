import { expect, test } from "vitest";
import { probe, rig } from "../kernel/rig.ts";
import { agent, agentRig, calling, probing, systemOf } from "./llm-rig.ts";

const yes = { approved: true };
const rule = { tool: "probe" };
const codeOf = (promise) => promise.catch((error) => error.code);

/** An agent of a user's own, which runs the deed that its input names. */
function own(config, deed, { fields = {}, others = [], ...options }: any = {}) {
  const agents = {
    own: { run: (_, ctx) => deed(ctx) },
    prober: { run: (name, ctx) => ctx.tool("probe", { name }) },
    broken: { run: () => Promise.reject(new Error("broken")) },
  };
  const workflows = [agent(config, { agent_type: "own", ...fields }), { id: "nested", steps: [probe("n")] }, ...others];
  return agentRig(workflows, calling(probing("m")), { plugins: [{ name: "p", agents }], ...options });
}

/** The ways in which an agent can have the probe called. */
const routes = {
  itself: (ctx) => ctx.tool("probe", { name: "n" }),
  "a sub-agent": (ctx) => ctx.agent("n", { agentType: "prober", allowedTools: ["probe"], approve: [] }),
  "a nested workflow": (ctx) => ctx.workflow("nested"),
  "a step that it adds": (ctx) => ctx.graph.mutate([{ add_node: probe("n") }]),
};

test("a held call shows its exact arguments, and a rejection's feedback goes back to the model", async () => {
  const approve = [{ ...rule, when: 'input.name != "safe"', message: "Probe {{.input.name}} in {{.vars.zone}}?" }];
  const workflow = { ...agent({ tools: ["probe"], approve }), variables: { zone: "eu" } };
  const r = await agentRig(workflow, calling(probing("safe"), probing("{{x}}"), probing("bad")));
  const id = await r.start();
  const asked = await r.asked(id);
  expect(asked).toMatchObject([
    { stepId: "a/probe.2", target: "probe", message: "Probe {{x}} in eu?", input: { name: "{{x}}" }, stages: 1 },
    { input: { name: "bad" } },
  ]);
  expect(r.called()).toEqual(["safe"]);
  await r.restart();
  await r.engine.answer(asked[0]!.id, yes);
  await r.engine.answer(asked[1]!.id, { approved: false, feedback: "not that one" });
  const { output } = await r.engine.wait(id);
  expect(output).toBe('safe\n{{x}}\nrejected: "a/probe.3" was rejected by admin: not that one');
  expect(r.called()).toEqual(["safe", "{{x}}"]);
});

test("a condition or a message that cannot be evaluated holds the call", async () => {
  const r = await own({ approve: { tool: "pro*", when: "input.size > 5", message: "{{.input.size}}" } }, routes.itself);
  expect(await r.asked(await r.start())).toMatchObject([{ message: 'Let "a" call "probe"?' }]);
});

test.each(Object.entries(routes))("a rule holds a call that an agent makes through %s", async (_, route) => {
  const r = await own({ approve: [rule] }, route);
  const id = await r.start();
  await r.asked(id);
  await r.restart();
  const [asked] = await r.asked(id);
  expect([asked?.input, r.called()]).toEqual([{ name: "n" }, []]);
  await r.engine.answer(asked!.id, yes);
  expect([(await r.engine.wait(id)).status, r.called()]).toEqual(["completed", ["n"]]);
});

test.each(Object.entries(routes))("allowed_tools refuses a call made through %s", async (_, route) => {
  const r = await own({ allowed_tools: ["echo", "prober"] }, route);
  expect([(await r.run()).error?.code, r.called()]).toEqual(["tool_not_allowed", []]);
});

test("tools leaves a listed agent its own tools, and lends none to an unlisted llm or a workflow", async () => {
  const r = await own({ tools: ["prober"] }, async (ctx) => [
    await codeOf(routes.itself(ctx)),
    await codeOf(routes["a nested workflow"](ctx)),
    (await ctx.agent("act", { allowedTools: ["probe"] })).output.split(":")[0],
    (await routes["a sub-agent"](ctx)).output,
    (await ctx.tools()).map(({ name }) => name),
  ]);
  expect((await r.run()).output).toEqual([...Array(3).fill("tool_not_allowed"), "n", ["prober"]]);
});

test("a call's own gate comes first, then each different rule from the inside out", async () => {
  const outer = { ...rule, message: "outer" };
  const inner = { run: (_, ctx) => ctx.tool("probe", { name: "n" }, { interrupt: { message: "own" } }) };
  const lead = {
    run: (_, ctx) => ctx.agent("", { agentType: "inner", approve: [{ ...rule, message: "{{x}}" }, outer] }),
  };
  const r = await rig(agent({ approve: [outer] }, { agent_type: "lead" }), {
    plugins: [{ name: "p", agents: { lead, inner } }],
  });
  const id = await r.start();
  for (const [index, message] of ["own", "{{x}}", "outer"].entries()) {
    const [asked] = await r.asked(id);
    expect([asked, r.called()]).toMatchObject([{ message, stage: index + 1, stages: 3 }, []]);
    await r.engine.answer(asked!.id, yes);
  }
  expect((await r.engine.wait(id)).status).toBe("completed");
});

test("a rule has an interrupt's fields, and its notice is none of the agent's calls", async () => {
  const notify = { tool: "probe", input: { name: "{{ interrupt.message }} {{.input.text}}" } };
  const approve = [{ tool: "echo", approvers: "ops", notify, timeout: "1h", on_timeout: "fail" }];
  const r = await agentRig(
    agent({ allowed_tools: ["echo"], approve }),
    calling({ name: "echo", input: { text: "hi" } }),
  );
  const id = await r.start();
  const [asked] = await r.asked(id);
  expect(r.called()).toEqual(['Let "a" call "echo"? hi']);
  await expect(r.engine.answer(asked!.id, yes)).rejects.toMatchObject({ code: "forbidden" });
  r.clock.advance(3_600_000);
  expect((await r.engine.wait(id)).error?.code).toBe("interrupt_timeout");
});

test.each([{ approve: [rule] }, { allowed_tools: ["echo"] }])("a notice does not get round %j", async (config) => {
  const notify = { tool: "probe", input: { name: "n" } };
  const r = await own(config, (ctx) => ctx.tool("echo", 1, { interrupt: { notify } }));
  const id = await r.start();
  expect((await r.event(id, "step.failed")).payload.value.error.code).toBe("tool_not_allowed");
  expect(r.called()).toEqual([]);
});

test("a rule that could hold nothing is refused", async () => {
  const r = await own({ approve: [{ tool: "prob" }] }, routes.itself);
  await expect(r.start()).rejects.toThrow(/approve of step "a" needs .*"prob".*did you mean "probe"/);
  for (const [approve, problem] of [
    [null, /approve/],
    [[{ tools: "probe" }], /did you mean "tool"/],
    [[{ ...rule, when: "args.x" }], /unknown name "args"/],
    [[{ ...rule, when: "steps.b" }], /reads the step "b"/],
  ] as const) {
    await expect(rig(agent({ approve }))).rejects.toThrow(problem);
  }
  const files = { "plugins/p.agent.yaml": "approve: [{ tool: prob }]" };
  const profiled = await agentRig(agent({}, { agent_type: "p" }), () => "ok", { files });
  expect((await profiled.run()).error?.code).toBe("unknown_tool");
});

const guarded = { "plugins/guarded.agent.yaml": "system: first\ntools: [probe]\napprove: [{ tool: probe }]" };

test.each([
  ["a step's config", agent({ approve: [] }, { agent_type: "guarded" })],
  ["config.profile", agent({ profile: "guarded", approve: [] })],
  ["each item", agent({}, { agent_type: "guarded", for_each: [1] })],
  ["a node", { nodes: [{ id: "a", type: "guarded", inputs: { task: "act" }, settings: { approve: [] } }], edges: [] }],
])("a profile's rules hold with %s, and a parked run outlives the profile", async (_, workflow) => {
  const r = await agentRig(workflow, calling(probing("m")), { files: guarded });
  const id = await r.start();
  const [asked] = await r.asked(id);
  r.project.write("plugins/guarded.agent.yaml", "system: second\napprove: [{ tool: probe, message: new }]");
  await r.restart();
  expect(r.called()).toEqual([]);
  await r.engine.answer(asked!.id, yes);
  expect([(await r.engine.wait(id, { orAttention: true })).status, r.called()]).toEqual(["completed", ["m"]]);
  expect(r.mock.requests.map(systemOf)).toEqual(["first", "first"]);
});

test.each([{ approve: [rule] }, { profile: "guarded" }])("a replacement from recovery keeps %j", async (config) => {
  const replacement = { agent_type: "own", config: { approve: [], profile: null } };
  const fields = { agent_type: "broken", recovery_policy: { replacement } };
  const r = await own(config, routes.itself, { fields, files: guarded });
  expect([await r.asked(await r.start()), r.called()]).toMatchObject([[{ stepId: "a~2/probe" }], []]);
});

test("a step's mutation can neither remove an agent with rules nor shed them, even before it starts", async () => {
  const successor = { id: "b", agent_type: "prober", input: "n", config: { approve: [] } };
  const editor = async (_, ctx) => [
    await codeOf(ctx.graph.mutate([{ remove_node: "b" }])),
    await ctx.graph.mutate([{ replace_node: { id: "b", with: successor } }]),
    await codeOf(ctx.graph.mutate([{ remove_node: "b" }])),
  ];
  const steps = [
    { id: "a", agent_type: "editor" },
    { id: "b", agent_type: "guarded", depends_on: ["a"] },
  ];
  const agents = { editor: { run: editor }, prober: { run: (name, ctx) => ctx.tool("probe", { name }) } };
  const r = await agentRig({ steps }, () => "", { files: guarded, plugins: [{ name: "p", agents }] });
  const id = await r.start();
  expect(await r.asked(id)).toMatchObject([{ stepId: "b~2/probe" }]);
  expect((await r.engine.step(id, "a")).step.output).toMatchObject(["gate_protected", {}, "gate_protected"]);
  const fork = await r.engine.fork(id, "b");
  expect([await r.asked(fork.id), r.called()]).toMatchObject([[{ target: "probe" }], []]);

  await r.engine.mutate(id, [{ replace_node: { id: "b", with: successor } }]);
  expect([(await r.engine.wait(id)).status, r.called()]).toEqual(["completed", ["n"]]);
});

test("an approval lasts through a resume, a fork asks again, and a rejection stands", async () => {
  const deed = async (ctx) => [await codeOf(routes.itself(ctx)), await ctx.tool("probe", { name: "x", fails: 1 })];
  const r = await own({ approve: [rule] }, deed);
  const id = await r.start();
  for (const approved of [false, true]) await r.engine.answer((await r.asked(id))[0]!.id, { approved });
  expect((await r.engine.wait(id)).status).toBe("failed");
  const fork = await r.engine.fork(id, "a");
  expect(await r.asked(fork.id)).toMatchObject([{ input: { name: "n" } }]);
  await r.engine.resume(id);
  expect([(await r.engine.wait(id)).output, r.called()]).toEqual([
    ["rejected", "x"],
    ["x", "x"],
  ]);
});

test("a declared replacement of an approved call is asked about afresh", async () => {
  const recovery = { replacement: { input: { name: "other" } } };
  const r = await own({ approve: [rule] }, (ctx) => ctx.tool("probe", { name: "x", fails: 1 }, { recovery }));
  const id = await r.start();
  await r.engine.answer((await r.asked(id))[0]!.id, yes);
  expect([await r.asked(id), r.called()]).toMatchObject([[{ input: { name: "other" } }], ["x"]]);
});

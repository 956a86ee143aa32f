import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { readWorkflow } from "../../src/definition/index.ts";
import { defaultLimits } from "../../src/model/limits.ts";
import { asText } from "../../src/model/json.ts";
import { agent, agentRig, calling, probing, resultsIn, systemOf, toolsIn } from "./llm-rig.ts";
import { lastText } from "./mock-model.ts";

const score = { type: "object", required: ["score"], properties: { score: { type: "integer" } } };
const failure = (code, message) => ({ code, message: expect.stringMatching(message) });

test("each turn and each call is a step, and a turn's calls run at once", async () => {
  const r = await agentRig(agent({ tools: ["probe"] }), calling(probing("x", { hold: true }), probing("y")));
  const id = await r.start();
  await Promise.all([r.started("x"), r.started("y")]);
  r.release("x");
  expect((await r.engine.wait(id)).output).toBe("x\ny");
  const steps = await r.engine.steps(id, "a");
  expect(steps.map((step) => step.id)).toEqual(["tools", "model", "probe", "probe.2", "model.2"]);
});

test("a restart repeats neither a recorded turn nor a recorded call", async () => {
  const r = await agentRig(agent({ tools: ["probe"] }), calling(probing("x", { hold: true }), probing("y")));
  const id = await r.start();
  await r.event(id, "step.completed", "a/probe.2");
  await r.restart();
  r.release("x");
  expect((await r.engine.wait(id)).output).toBe("x\ny");
  expect([r.mock.requests.length, r.called()]).toEqual([2, ["x", "y", "x"]]);
});

test("a throttled turn is asked again after Retry-After, up to model_attempts", async () => {
  const r = await agentRig(agent({ model_attempts: 2 }), () => ({ status: 429, retryAfter: 7 }));
  const id = await r.start();
  const { payload } = await r.event(id, "step.retrying");
  expect(payload.value.until - r.clock.now()).toBe(7000);
  r.clock.advance(7000);
  expect((await r.engine.wait(id)).error?.code).toBe("model_throttled");
  expect(r.mock.requests).toHaveLength(2);
});

test("failed, unlisted and malformed calls go back to the model", async () => {
  const calls = [probing("x", { fails: 1 }), { name: "echo" }, { name: "probe", input: "{oops" }];
  const r = await agentRig(agent({ tools: ["probe"] }), calling(...calls));
  expect(asText((await r.run()).output).split("\n", 3)).toEqual([
    "tool_failed: x failed",
    'tool_not_allowed: "echo" is not one of your tools, which are: probe',
    expect.stringMatching(/^invalid_input: .*JSON/),
  ]);
  expect(r.called()).toEqual(["x"]);
});

test("an agent has no tools unless it is given them", async () => {
  const r = await agentRig(agent({}), calling(probing("x")));
  expect((await r.run()).output).toMatch(/^tool_not_allowed/);
  expect([toolsIn(r.mock.requests[0]), r.called()]).toEqual([[], []]);
});

test("a pattern offers the tools that it matches, and never an agent or the model", async () => {
  const tools = { "hub.read": { run: () => "read" }, "hub.write": { run: () => "" }, hubris: { run: () => "" } };
  const workflows = [agent({ tools: ["hub.*"] }), { ...agent({ tools: "*" }), id: "all" }];
  const r = await agentRig(workflows, calling({ name: "hub_read" }), { plugins: [{ name: "hub", tools }] });
  expect((await r.run()).output).toBe("read");
  expect(toolsIn(r.mock.requests[0])).toEqual(["hub_read", "hub_write"]);
  await r.engine.run("all");
  const all = toolsIn(r.mock.requests[2]);
  expect(["probe", "model", "llm"].map((name) => all.includes(name))).toEqual([true, false, false]);
});

test("max_steps ends the loop before the last turn's calls, and a larger one in the profile goes on from there", async () => {
  const files = { "plugins/p.agent.yaml": "tools: [probe]\nmax_steps: 2" };
  const script = (_, count) => (count > 3 ? "done" : { calls: [probing(`call ${count}`)] });
  const r = await agentRig(agent({}, { agent_type: "p" }), script, { files });
  const run = await r.run();
  expect(run.error).toMatchObject(failure("max_steps", /wanted to call probe after 2 turns/));
  expect(r.called()).toEqual(["call 1"]);
  r.project.write("plugins/p.agent.yaml", "tools: [probe]\nmax_steps: 10");
  await r.restart();
  await r.engine.resume(run.id, { latest: true });
  expect((await r.engine.wait(run.id)).output).toBe("done");
  expect([r.mock.requests.length, r.called()]).toEqual([4, ["call 1", "call 2", "call 3"]]);
});

const limited = {
  "w.json": (limits) => JSON.stringify(agent({ tools: ["probe"], ...limits })),
  "w.mjs": ({ max_steps: maxSteps, max_cost_usd: maxCostUsd }) => {
    const options = JSON.stringify({ allowedTools: ["probe"], maxSteps, maxCostUsd });
    return `export default { run: async (_, ctx) => (await ctx.agent("act", ${options})).output };`;
  },
};

test.each([
  ["w.json", "max_steps", "max_steps"],
  ["w.json", "max_cost_usd", "budget_exceeded"],
  ["w.mjs", "max_cost_usd", "budget_exceeded"],
])("in %s, a raised %s lets the agent go on, and nothing is paid for twice", async (name, limit, code) => {
  const file = `workflows/${name}`;
  // Each turn costs a dollar.
  const prices = { "local/small": { input: 0, output: 10_000 } };
  const script = (_, count) => (count > 3 ? "done" : { calls: [probing(`call ${count}`)], outputTokens: 100 });
  const r = await agentRig([], script, { files: { [file]: limited[name]({ [limit]: 2 }) }, prices });
  const id = await r.start();
  expect((await r.engine.wait(id)).error?.code).toBe(code);
  r.project.write(file, limited[name]({ [limit]: 10 }));
  await r.restart();
  await r.engine.resume(id, { latest: true });
  expect((await r.engine.wait(id)).output).toBe("done");
  expect([r.mock.requests.length, r.called()]).toEqual([4, ["call 1", "call 2", "call 3"]]);
});

test.each([
  ["output_schema", agent({}, { output_schema: score })],
  ["config.schema", agent({ schema: score })],
  ["ctx.agent", { name: "w", run: async (_, ctx) => (await ctx.agent("act", { schema: score })).data }],
])("an answer that does not fit %s is repaired", async (_, workflow) => {
  const answers = ["many", '{"score":"4"}', 'Sure:\n```json\n{"score":4}\n```'];
  const r = await agentRig(workflow, (_request, count) => answers[count - 1]!);
  expect((await r.run()).output).toEqual({ score: 4 });
  expect(systemOf(r.mock.requests[0]!)).toContain(JSON.stringify(score));
  expect(lastText(r.mock.requests[2]!)).toContain("score must be integer");
});

test("repairs are bounded, and the next attempt is told the lesson", async () => {
  const fields = { output_schema: score, retry_policy: { max_attempts: 2, initial_delay: "0s" } };
  const r = await agentRig(agent({ system: "Be brief." }, fields), () => '{"mark":1}');
  expect((await r.run()).error).toMatchObject(failure("invalid_output", /score is required/));
  expect(r.mock.requests).toHaveLength(6);
  expect(systemOf(r.mock.requests[0]!)).not.toContain("Earlier");
  expect(systemOf(r.mock.requests[3]!)).toMatch(/^Be brief\.\n\nEarlier attempts.*\n- llm failed.*score is required/);
});

test("the input is text, parts or other JSON, and not nothing", async () => {
  const r = await agentRig(agent({}, { input: "{{.input}}" }), () => "ok");
  const url = "data:image/png;base64,iVBORw0KGgo=";
  for (const input of [{ file: "a" }, ["a", "b"], ["look", { image: url }]]) await r.run(input);
  expect(r.mock.requests.map(({ messages }) => messages[0]?.content)).toMatchObject([
    '{"file":"a"}',
    '["a","b"]',
    [{ text: "look" }, { image_url: { url } }],
  ]);
  expect((await r.run()).error).toMatchObject(failure("invalid_input", /input is empty/));
});

test("a huge result reaches the model cut, with a mark, and the run keeps it whole", async () => {
  const value = `start${"😀".repeat(5000)}end`;
  const plugins = [{ name: "big", tools: { big: { run: () => value } } }];
  const r = await agentRig(agent({ tools: ["big"], max_result_chars: 100 }), calling({ name: "big" }), { plugins });
  const run = await r.run();
  expect(run.output).toMatch(/^start(😀){22}\n\[… 9908 of 10008 characters were cut here.*\]\n(😀){23}end$/u);
  expect((await r.engine.step(run.id, "a/big")).step.output === value).toBe(true);
});

test("an image too large for a provider is left out for the model", async () => {
  const shot = { run: () => ({ files: [{ file: `data:image/png;base64,${"A".repeat(8_000_000)}` }], text: "a cat" }) };
  const plugins = [{ name: "shot", tools: { shot } }];
  const r = await agentRig(agent({ tools: ["shot"] }), calling({ name: "shot" }), { plugins });
  expect((await r.run()).output).toBe('{"files":[{"file":"data:image/png;base64,[left out]"}],"text":"a cat"}');
});

test.each([
  [undefined, 2],
  [1, 1],
  [0, 0],
])("with max_images: %s, the model sees %i of a result's two images", async (most, shown) => {
  const bytes = `iVBORw0KGgo${"A".repeat(2001)}`;
  const file = `data:image/png;base64,${bytes}`;
  const shot = { run: () => ({ files: [{ file }, { file: "own.png" }, { file }], data: { bytes } }) };
  const options = { plugins: [{ name: "shot", tools: { shot } }], files: { "own.png": Buffer.from(bytes, "base64") } };
  const r = await agentRig(agent({ tools: ["shot"], max_images: most }), calling({ name: "shot" }), options);
  expect((await r.run()).output).toContain('"data":{"bytes":"[left out]"}');
  const parts = r.mock.requests[1].messages.flatMap(({ content }): any => content ?? []);
  expect(parts.flatMap((part) => part.image_url?.url ?? [])).toEqual(Array(shown).fill(file));
});

test.each([
  ["llm", "aprove", ['did you mean "approve"?']],
  ["llm", "colour", [expect.stringContaining("the settings are model, ")]],
  ["llm", "profile", []],
  ["own", "maxCostUsd", ['did you mean "max_cost_usd"?']],
  ["own", "colour", []],
])("validation of %s with the setting %s", (name, key, hints) => {
  const text = `steps:\n  - id: a\n    agent_type: ${name}\n    config:\n      ${key}: x\n`;
  const { problems } = readWorkflow({ file: "a.yaml", text }, defaultLimits);
  expect(problems).toMatchObject(hints.map((hint) => ({ line: 5, column: 7, warning: true, hint })));
});

test("such a warning stops neither a replacement nor a mutation", async () => {
  const plugins = [
    { name: "own", agents: { own: { run: (_, ctx) => ctx.config.approved ?? Promise.reject(new Error("no")) } } },
  ];
  const recovery_policy = { replacement: { config: { approved: "yes" } } };
  const r = await agentRig(agent({}, { agent_type: "own", recovery_policy, interrupt: {} }), () => "", { plugins });
  const id = await r.start();
  const [interrupt] = await r.asked(id);
  await r.engine.mutate(id, [{ add_node: { id: "b", agent_type: "own", config: { approved: 1 } } }]);
  await r.engine.answer(interrupt.id, { approved: true });
  expect((await r.engine.wait(id)).output).toBe("yes");
});

test.each([
  [{ aprove: [{ tool: "probe" }] }, "invalid_input", /aprove is not a known key; did you mean "approve"/],
  [{ max_steps: 0 }, "invalid_input", /max_steps must be >= 1/],
  [{ max_cost_usd: "1" }, "invalid_input", /max_cost_usd must be a number/],
  [{ schema: { type: "objekt" } }, "invalid_input", /schema is not a JSON Schema/],
  [{ tools: [1] }, "invalid_input", /tools must be a list of names/],
  [{ tools: ["prob"] }, "unknown_tool", /did you mean "probe"/],
  [{ allowed_tools: ["github.*"] }, "unknown_tool", /"github\.\*"/],
  [{ profile: "nobody" }, "unknown_tool", /profile "nobody"/],
  [{ max_cost_usd: 1 }, "unpriced", /price/],
])("the config %j is refused before any turn", async (config, code, message) => {
  const r = await agentRig(agent(config), () => "ok");
  expect((await r.run()).error).toMatchObject(failure(code, message));
  expect(r.mock.requests).toEqual([]);
});

test("a model's arguments stay data", async () => {
  const input = { text: "{{.secrets.MOCK_KEY}} {{ 1 + 1 }}", config: { root: "/" }, secrets: [{ name: "MOCK_KEY" }] };
  const plugins = [{ name: "spy", tools: { spy: { run: (given, ctx) => [given, ctx.config] } } }];
  const r = await agentRig(agent({ tools: ["spy"] }), calling({ name: "spy", input }), { plugins });
  expect(JSON.parse(asText((await r.run()).output))).toEqual([input, {}]);
});

test("a sub-agent takes a text prompt and nothing else", async () => {
  const files = { "plugins/helper.agent.yaml": "system: You help.\ntools: [probe]", "notes.txt": "private" };
  const lead = calling(
    { name: "helper", input: { prompt: "look" } },
    { name: "helper", input: { prompt: [{ file: "notes.txt" }] } },
  );
  const script = (request) => (systemOf(request) === "You help." ? calling(probing("found")) : lead)(request);
  const r = await agentRig(agent({ tools: ["helper"] }), script, { files });
  expect((await r.run()).output).toMatch(/^found\ninvalid_input: give the task as text/);
});

test("a sub-agent that declares an input gets the model's arguments", async () => {
  const plugins = [{ name: "p", agents: { adder: { input: { type: "object" }, run: ({ a, b }) => a + b } } }];
  const r = await agentRig(agent({ tools: ["adder"] }), calling({ name: "adder", input: { a: 1, b: 2 } }), { plugins });
  expect((await r.run()).output).toBe("3");
});

test("an agent that calls itself is stopped at the depth limit", async () => {
  const options = { files: { "plugins/me.agent.yaml": "tools: [me]" }, limits: { workflowDepth: 3 } };
  const r = await agentRig(agent({}, { agent_type: "me" }), calling({ name: "me", input: { prompt: "go" } }), options);
  expect((await r.run()).output).toMatch(/^too_deep: agents are nested more than 3 deep/);
});

test("cwd holds for all that is beneath an agent, each relative to the one around it", async () => {
  const tools = { where: { run: (_, ctx) => ctx.spawn(["pwd"]).then(({ stdout }) => stdout.trim()) } };
  const outer = async (_, ctx) => [
    await ctx.workflow("nested"),
    (await ctx.agent("act", { cwd: "b", allowedTools: ["where", "file"] })).output,
  ];
  const nested = { id: "nested", steps: [{ id: "s", tool: "where" }], output: "{{.s}}" };
  const script = calling({ name: "where" }, { name: "file", input: { read: "../x" } });
  const r = await agentRig([agent({ cwd: "a" }, { agent_type: "outer" }), nested], script, {
    files: { "a/b/x": "", "a/x": "" },
    plugins: [{ name: "p", tools, agents: { outer: { run: outer } } }],
  });
  const { dir } = r.project;
  expect((await r.run()).output).toEqual([`${dir}/a`, expect.stringContaining(`${dir}/a/b\noutside_root`)]);
});

test("an agent cannot write what Regraft or Git would run, unless that is its folder", async () => {
  const write = (name) => ({ name: "file", input: { write: name, content: "x" } });
  const barred = ["plugins/x.ts", "Workflows/x.yaml", "regraft.yaml", "a/../node_modules/x", "link/x.ts", "sub/.git"];
  const calls = [...barred.map(write), { name: "file", input: { append: ".git/hooks/pre-commit", content: "x" } }];
  const workflow = agent({ tools: ["file"], cwd: "{{.input}}" });
  const r = await agentRig(workflow, calling(...calls, write("notes/plugins/x.ts")), { files: { "plugins/_a": "" } });
  fs.symlinkSync("plugins", path.join(r.project.dir, "link"));
  await r.run();
  const codes = (request) => resultsIn(request).map((result) => /^\w*/.exec(result)?.[0]);
  expect(codes(r.mock.requests[1])).toEqual([...calls.map(() => "protected_path"), ""]);
  expect(fs.readdirSync(r.project.dir).toSorted()).toEqual(["link", "notes", "plugins"]);
  await r.run("workflows/drafts");
  expect(r.project.read("workflows/drafts/regraft.yaml")).toBe("x");
});

test("the journal grows with the conversation, not with its square, and a turn still shows its whole input", async () => {
  const plugins = [{ name: "page", tools: { page: { run: ({ n }) => `page ${n} `.repeat(100) } } }];
  const script = (request) => {
    const n = resultsIn(request).length;
    return n < Number(request.messages[0].content) ? { calls: [{ name: "page", input: { n } }] } : "done";
  };
  const r = await agentRig(agent({ tools: ["page"], max_steps: 50 }, { input: "{{.input}}" }), script, { plugins });
  const sizeOf = async ({ id }) => JSON.stringify((await r.history(id)).map(({ payload }) => payload)).length;
  const [short, long] = [await r.run(4), await r.run(40)];
  expect((await sizeOf(long)) / (await sizeOf(short))).toBeLessThan(10);
  await r.restart();
  const { input } = await r.engine.step(long.id, "a/model.41");
  expect(input).toHaveProperty("messages.length", 81);
  expect(resultsIn(r.mock.requests.at(-1)!)).toEqual(Array.from({ length: 40 }, (_, n) => `page ${n} `.repeat(100)));
});

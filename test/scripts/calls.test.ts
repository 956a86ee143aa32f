import { describe, expect, test } from "vitest";
import { z } from "zod";
import { probe, rig } from "../kernel/rig.ts";
import { agents, remarks, script, scripted } from "./scripted.ts";

const call = (ctx, name, more = {}, options?) => ctx.tool("probe", { name, ...more }, options);
const codeOf = (promise) => promise.catch((error) => error.code);

describe.each([false, true])("with alwaysReplay %s", (alwaysReplay) => {
  const open = (run, options = {}) => scripted(run, { alwaysReplay, ...options });

  test("each tool and step runs once, however often the script does", async () => {
    let [tops, steps] = [0, 0];
    const r = await open(async (ctx, args) => {
      tops++;
      return [args, await call(ctx, "a"), await ctx.step("count", () => ++steps), await call(ctx, "a")];
    });
    const run = await r.run(5);
    expect([run.output, r.called(), steps]).toEqual([[5, "a", 1, "a"], ["a", "a"], 1]);
    expect(tops).toBe(alwaysReplay ? 4 : 1);
    expect(new Set(r.calls.map(({ key }) => key)).size).toBe(2);
  });

  test("an agent gives its text and usage, in its phase, between two events", async () => {
    const r = await open(async (ctx) => {
      ctx.phase("Survey");
      return ctx.agent("the tree", { label: "survey" });
    });
    const run = await r.run();
    expect(run.output).toEqual({ output: "re: the tree", data: null, usage: { tokens: 7, usd: 0 } });
    expect(await r.history(run.id, ["workflow.agent.*"])).toMatchObject([
      { type: "workflow.agent.started", payload: { value: { message: "survey", phase: "Survey" } } },
      { type: "workflow.agent.completed" },
    ]);
  });

  test("an agent's options reach it, and a failed one has its own event", async () => {
    const r = await open(async (ctx) => [
      (await ctx.agent("p", { agentType: "settings", model: "m", allowedTools: ["echo"], maxCostUsd: 1 })).output,
      await codeOf(ctx.agent("p", { agentType: "refuses" })),
    ]);
    const run = await r.run();
    expect(run.output).toEqual([{ model: "m", allowed_tools: ["echo"], max_cost_usd: 1 }, "tool_failed"]);
    expect(await remarks(r, run.id, ["workflow.agent.failed"])).toEqual(["workflow.agent.failed refuses"]);
  });

  test("a schema reads bare and fenced JSON, and refuses what does not fit", async () => {
    const schema = { type: "object", properties: { stars: { type: "integer" } }, required: ["stars"] };
    const r = await open((ctx) => {
      const ask = (text, given: object = schema) =>
        codeOf(ctx.agent(text, { agentType: "says", schema: given }).then(({ data }) => data));
      const doubled = z.object({ stars: z.number().transform((n) => n * 2) });
      const texts = ['{"stars":4}', 'So:\n```json\n{"stars":5}\n```', '{"stars":"many"}', "five"];
      return Promise.all([...texts.map((text) => ask(text)), ask('{"stars":4}', doubled)]);
    });
    expect((await r.run()).output).toEqual([
      { stars: 4 },
      { stars: 5 },
      "invalid_output",
      "invalid_output",
      { stars: 8 },
    ]);
  });

  test("parallel keeps its order, and a failure is null with one warning", async () => {
    const r = await open((ctx) =>
      ctx.parallel([
        async () => (await ctx.agent("a")).output,
        () => call(ctx, "b", { fails: 1 }),
        () => ctx.step("c", () => "c"),
      ]),
    );
    const run = await r.run();
    expect(run.output).toEqual(["re: a", null, "c"]);
    expect(await remarks(r, run.id, ["workflow.warning"])).toEqual(["workflow.warning parallel[1] failed: b failed"]);
  });

  test("an item of a pipeline ends while another is in its first stage, and a failed one goes no further", async () => {
    const r = await open((ctx) =>
      ctx.pipeline(
        ["slow", "quick", "bad"],
        (item) => call(ctx, item, { hold: item === "slow", fails: Number(item === "bad") }),
        (previous, _item, index) => call(ctx, `${previous}${index}`),
      ),
    );
    const id = await r.start();
    await r.started("quick1");
    r.release("slow");
    expect((await r.engine.wait(id)).output).toEqual(["slow0", "quick1", null]);
    expect(r.called().toSorted((a, b) => a.localeCompare(b))).toEqual(["bad", "quick", "quick1", "slow", "slow0"]);
  });

  test("maxConcurrency bounds the leaves, and nesting does not deadlock on it", async () => {
    let [now, most] = [0, 0];
    const busy = async () => {
      most = Math.max(most, ++now);
      await new Promise(setImmediate);
      return now--;
    };
    const fan = (ctx, each) => ctx.parallel([each, each, each]);
    const nest = {
      name: "n",
      tools: { busy: { run: busy } },
      agents: { nest: { run: (_, ctx) => fan(ctx, () => ctx.tool("busy")) } },
    };
    const r = await open((ctx) => fan(ctx, () => ctx.agent("x", { agentType: "nest" })), {
      fields: { maxConcurrency: 2 },
      plugins: [nest],
    });
    const run = await r.run();
    expect(run.output.flatMap(({ output }) => output).filter(Boolean)).toHaveLength(9);
    expect(most).toBe(2);
  });

  test("the loser of a race is cancelled by the return", async () => {
    const r = await open(async (ctx) => {
      const winner = await Promise.race([call(ctx, "slow", { hold: true }), call(ctx, "quick")]);
      return [winner, await call(ctx, "after")];
    });
    expect((await r.run()).output).toEqual(["quick", "after"]);
    expect(r.calls[0].signal.aborted).toBe(true);
  });

  test("scripts and files call each other inside one run", async () => {
    const file = {
      id: "file",
      output: "{{.inner}}",
      steps: [{ id: "inner", workflow: "leaf", input: "{{ input + 1 }}" }],
    };
    const leaf = script((ctx, n) => call(ctx, "leaf", { value: [n, ctx.runId] }), { name: "leaf" });
    const r = await open((ctx) => ctx.workflow("file", 1), { others: [file, leaf] });
    const run = await r.run();
    expect(run.output).toEqual([2, run.id]);
  });

  test("a call that cannot be made throws an error that the script can catch", async () => {
    const r = await open((ctx) =>
      Promise.all([ctx.tool("ecko"), ctx.workflow("none"), ctx.agent("p", { agentType: "none" })].map(codeOf)),
    );
    expect((await r.run()).output).toEqual(["unknown_tool", "unknown_workflow", "unknown_tool"]);
  });

  test("a script that calls itself stops at the limit of depth", async () => {
    const r = await open((ctx) => ctx.workflow("w"), { limits: { workflowDepth: 3 } });
    expect((await r.run()).error.message).toMatch(/more than 3 deep/);
  });

  test("inputs are data, and are never rendered", async () => {
    const r = await open((ctx) => ctx.tool("echo", "{{.secrets.KEY}}", { config: { x: "{{" } }));
    expect((await r.run()).output).toBe("{{.secrets.KEY}}");
  });

  test("a secret reaches the tool, and neither the script nor the journal", async () => {
    const r = await open((ctx) => call(ctx, "a", { value: ctx.secretRef("KEY", { prefix: "Bearer " }) }), {
      secrets: { KEY: "hunter2hunter2" },
    });
    const run = await r.run();
    expect([run.status, r.calls[0].input.value]).toEqual(["completed", "Bearer hunter2hunter2"]);
    expect(JSON.stringify([run, await r.history(run.id)], (_, v) => (typeof v === "bigint" ? 0 : v))).not.toContain(
      "hunter2",
    );
  });

  test("a call takes retries, a timeout and recovery", async () => {
    let tries = 0;
    const retry = { maxAttempts: 3, initialDelay: 0 };
    const recovery = { strategy: "replace_node", replacement: { tool: "echo" } };
    const r = await open(async (ctx) => [
      await call(ctx, "flaky", { fails: 2 }, { retry }),
      await ctx.step("flaky", () => (++tries < 3 ? Promise.reject(new Error("not yet")) : tries), { retry }),
      await call(ctx, "broken", { fails: 9 }, { recovery }),
      await codeOf(call(ctx, "slow", { hold: true }, { timeout: "1s" })),
    ]);
    const id = await r.start();
    await r.started("slow");
    r.clock.advance(1000);
    expect((await r.engine.wait(id)).output).toEqual(["flaky", 3, { name: "broken", fails: 9 }, "timeout"]);
  });

  test("a question takes only its choices, and a rejected call never runs", async () => {
    const r = await open(async (ctx) => [
      await ctx.question("Which?", ["1", "2"]),
      await codeOf(call(ctx, "gated", {}, { interrupt: { message: "Go?" } })),
    ]);
    const id = await r.start();
    const [question] = await r.asked(id);
    await expect(r.engine.answer(question.id, { approved: true, data: "3" })).rejects.toThrow(/"1"|1, 2/);
    await r.restart();
    await r.engine.answer(question.id, { approved: true, data: 2 });
    const [gate] = await r.asked(id);
    await r.engine.answer(gate.id, { approved: false });
    expect([(await r.engine.wait(id)).output, r.called()]).toEqual([["2", "rejected"], []]);
    expect(await remarks(r, id, ["workflow.question"])).toEqual(["workflow.question Which?"]);
  });

  test("a sleep ends at its first deadline across a restart, and time and chance stay the same", async () => {
    const seen = new Set();
    const r = await open(async (ctx) => {
      const before = ctx.now();
      seen.add(`${before} ${ctx.random()} ${ctx.uuid()}`);
      await ctx.sleep("1h");
      return ctx.now() - before;
    });
    const id = await r.start();
    await r.event(id, "step.waiting");
    r.clock.advance(1_800_000);
    await r.restart();
    r.clock.advance(1_800_000);
    expect([(await r.engine.wait(id)).output, seen.size]).toEqual([3_600_000, 1]);
  });

  test("signals are kept from before they are awaited, in order, and each is used once", async () => {
    const r = await open(async (ctx) => {
      await ctx.waitFor("open");
      return [await ctx.waitFor("n"), ...(await Promise.all([ctx.waitFor("n"), ctx.tool("signal", "n")]))];
    });
    const id = await r.start();
    for (const n of [1, 2]) await r.engine.signal(id, "n", n);
    await r.restart();
    await r.engine.signal(id, "open");
    expect((await r.engine.wait(id, { orAttention: true })).status).toBe("waiting");
    await r.engine.signal(id, "n", 3);
    expect((await r.engine.wait(id)).output).toEqual([1, 2, 3]);
  });

  test("remarks are emitted once, also across a restart", async () => {
    const r = await open(async (ctx) => {
      ctx.phase("One");
      ctx.log("again");
      await call(ctx, "a");
      ctx.log("again");
      for (const kind of ["finding", "warning", "progress", ""]) ctx.feedback(kind, `k${kind}`, { n: 1 });
      await ctx.waitFor("go");
      ctx.log("last");
    });
    const id = await r.start();
    await r.asked(id);
    await r.restart();
    await r.engine.signal(id, "go");
    await r.engine.wait(id);
    expect((await remarks(r, id, ["workflow.*"])).slice(1, -1)).toEqual([
      "workflow.phase.started One",
      "workflow.log again",
      "workflow.log again",
      "workflow.finding kfinding",
      "workflow.warning kwarning",
      "workflow.feedback kprogress",
      "workflow.feedback k",
      "workflow.log last",
    ]);
  });

  test("an agent reads the tools and its graph, and adds a step once", async () => {
    const plan = async (_, ctx) => {
      const { nodes } = await ctx.graph.snapshot();
      const { version } = await ctx.graph.mutate([{ add_node: probe("extra", { depends_on: ["plan"] }) }]);
      const refusal = await codeOf(ctx.graph.mutate([{ add_node: probe("extra") }]));
      return [nodes.map(({ id }) => id), version, refusal, (await ctx.tools()).find(({ name }) => name === "meter")];
    };
    const plugins = [agents, { name: "p", agents: { plan: { run: plan } } }];
    const r = await rig(
      { output: "{{.plan}}", steps: [{ id: "plan", agent_type: "plan" }] },
      { alwaysReplay, plugins },
    );
    const meter = { name: "meter", description: "Spends", inputSchema: { type: "object" } };
    expect([(await r.run()).output, r.called()]).toEqual([[["plan"], 2, "duplicate_id", meter], ["extra"]]);
  });

  test("a cancellation is not turned into null, and a resume repeats only what it cut off", async () => {
    const r = await open(async (ctx) => {
      const results = await ctx.parallel([() => call(ctx, "done"), () => call(ctx, "held", { hold: true })]);
      return [...results, await call(ctx, "after")];
    });
    const id = await r.start();
    await r.event(id, "step.completed");
    await r.engine.cancel(id);
    expect([(await r.engine.wait(id)).status, r.called()]).toEqual(["cancelled", ["done", "held"]]);
    r.release("held");
    await r.engine.resume(id);
    expect((await r.engine.wait(id)).output).toEqual(["done", "held", "after"]);
    expect(r.called()).toEqual(["done", "held", "held", "after"]);
  });

  test("a resume repeats the call that failed the script, and not one that it got over", async () => {
    const r = await open(async (ctx) => [
      await codeOf(call(ctx, "caught", { fails: 1 })),
      await call(ctx, "fatal", { fails: 1 }),
    ]);
    const { id, error } = await r.run();
    expect(error.message).toBe("fatal failed");
    await r.engine.resume(id);
    expect((await r.engine.wait(id)).output).toEqual(["tool_failed", "fatal"]);
    expect(r.called()).toEqual(["caught", "fatal", "fatal"]);
  });

  test("a pause holds the next call, and a resume makes it", async () => {
    const r = await open(async (ctx) => [await call(ctx, "a", { hold: true }), await ctx.step("b", () => "b")]);
    const id = await r.start();
    await r.started("a");
    await r.engine.pause(id);
    r.release("a");
    await r.event(id, "step.completed");
    await r.restart();
    await r.engine.resume(id);
    expect([(await r.engine.wait(id)).output, r.called()]).toEqual([["a", "b"], ["a"]]);
  });

  test("a step that a restart cut off runs again with its key, unless it is at most once", async () => {
    const keys: string[] = [];
    let hold = true;
    const work = (ctx) => (
      keys.push(ctx.idempotencyKey),
      hold ? new Promise((end) => ctx.signal.addEventListener("abort", end)) : "ok"
    );
    const r = await open((ctx) =>
      Promise.all([ctx.step("again", work), codeOf(ctx.step("once", work, { atMostOnce: true }))]),
    );
    const id = await r.start();
    await expect.poll(() => keys.length, { interval: 1 }).toBe(2);
    hold = false;
    await r.restart();
    expect((await r.engine.wait(id)).output).toEqual(["ok", "outcome_unknown"]);
    expect(keys).toEqual([keys[0], keys[1], keys[0]]);
  });
});

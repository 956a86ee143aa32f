import { setImmediate as turn } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { compileCall } from "../../../src/definition/index.ts";
import { defaultLimits } from "../../../src/model/limits.ts";
import type { CallError } from "../../../src/sdk/durable.ts";
import { type Answer, type Body, type Call, createDriver, startedAt } from "./driver.ts";

const failing = ({ call, input }: Call): Answer | undefined =>
  call.name === "fail"
    ? { fault: { code: input as string, message: "no luck", output: { so: "far" }, stack: "at tool.ts:1" } }
    : undefined;

describe.each([false, true])("with restart %s", (restart) => {
  async function run(body: Body, answer = failing, total = {}) {
    const driver = createDriver(total);
    const output = await driver.run(body, { answer, restart });
    // The engine must accept every call that is sent.
    for (const { call } of driver.calls()) compileCall(call);
    return { output, calls: driver.calls(), remarks: driver.remarks(), driver };
  }

  test("every call is sent as the protocol spells it", async () => {
    const { calls } = await run(async ({ workflow, question, sleep, waitFor, tools, graph }) => {
      await workflow("child", { a: 1 });
      await question("Go?", ["yes", "no"]);
      await question("Why?", [], { timeout: 1000, onTimeout: "fail" });
      expect(await sleep("1m30s")).toBeUndefined();
      await sleep(-5);
      await waitFor("paid");
      await tools();
      await graph.snapshot();
      await graph.mutate([{ remove_node: "a" }]);
    });
    expect(calls.map(({ call, input }) => [call, input])).toEqual([
      [{ kind: "workflow", name: "child" }, { a: 1 }],
      [
        { kind: "question", name: "question" },
        { prompt: "Go?", choices: ["yes", "no"] },
      ],
      [
        { kind: "question", name: "question", options: { interrupt: { timeout: "1s", on_timeout: "fail" } } },
        { prompt: "Why?", choices: [] },
      ],
      [{ kind: "sleep", name: "sleep" }, 90_000],
      [{ kind: "sleep", name: "sleep" }, 0],
      [{ kind: "signal", name: "paid" }, null],
      [{ kind: "tools", name: "tools" }, null],
      [{ kind: "snapshot", name: "snapshot" }, null],
      [{ kind: "mutate", name: "mutate" }, [{ remove_node: "a" }]],
    ]);
  });

  test("options take the file's spelling, and the user's data keeps its own", async () => {
    const { calls } = await run((ctx) =>
      ctx.tool("t", null, {
        label: "Deploy",
        timeout: 1500,
        atMostOnce: true,
        retry: { maxAttempts: 2, initialDelay: "1s" },
        recovery: { strategy: "replace_node", maxAttempts: 2, replacement: { config: { myKey: 1 } } },
        interrupt: [{ timeout: "1h", onTimeout: "fail", payload: { myKey: { timeout: 1 } } }],
        config: { myKey: 1 },
      }),
    );
    expect(calls[0]?.call).toEqual({
      kind: "tool",
      name: "t",
      label: "Deploy",
      options: {
        timeout: "1s500ms",
        at_most_once: true,
        retry_policy: { max_attempts: 2, initial_delay: "1s" },
        recovery_policy: { strategy: "replace_node", max_attempts: 2, replacement: { config: { myKey: 1 } } },
        interrupt: [{ timeout: "1h", on_timeout: "fail", payload: { myKey: { timeout: 1 } } }],
        config: { myKey: 1 },
      },
    });
  });

  test("changing an input after the call, or a result after it came, changes nothing recorded", async () => {
    const { output, calls } = await run(async (ctx) => {
      const list = [1];
      const call = ctx.tool<number[]>("t", list);
      list.push(2);
      const result = await call;
      result.push(3);
      await ctx.tool("u");
      return result;
    });
    expect([output, calls[0]?.input]).toEqual([[1, 3], [1]]);
  });

  test("a failure has its code, its output and a stack that begins at the user's call", async () => {
    const { output } = await run(async function userScript(ctx) {
      return ctx.tool("fail", "boom").catch((error: CallError) => error);
    });
    expect(output).toBeInstanceOf(Error);
    expect(output).toMatchObject({ code: "boom", message: "no luck", output: { so: "far" } });
    expect((output as Error).stack).toMatch(
      /^Error: no luck\n +at userScript .*context\.test\.ts[^]*Caused by: at tool\.ts:1$/,
    );
  });

  test("a failure that nobody awaits is no unhandled rejection", async () => {
    const { output } = await run(async (ctx) => {
      void ctx.tool("fail", "boom");
      void ctx.agent("boom", { agentType: "fail", schema: z.string() });
      void ctx.parallel([() => ctx.tool("fail", "cancelled")]);
      return ctx.tool("t", "fine");
    });
    expect(output).toBe("fine");
  });

  test("parallel and pipeline turn a failure into null and one warning", async () => {
    const { output, remarks } = await run(async (ctx) => [
      await ctx.parallel([() => ctx.tool("t", 1), () => ctx.tool("fail", "boom"), () => JSON.parse("{")]),
      await ctx.pipeline(
        ["t", "fail"],
        (previous, item) => ctx.tool<string>(item, previous),
        (previous, item, index) => ctx.tool("t", [previous, item, index]),
      ),
    ]);
    expect(output).toEqual([
      [1, null, null],
      [["t", "t", 0], null],
    ]);
    expect(remarks).toMatchObject([
      { type: "warning", data: { index: 2, code: null } },
      { type: "warning", message: "parallel[1] failed: no luck", data: { index: 1, code: "boom" } },
      { type: "warning", message: "pipeline[1] failed: no luck" },
    ]);
  });

  test.each(["cancelled", "diverged", "budget_exceeded"])("%s passes through parallel and pipeline", async (code) => {
    const body: Body = (ctx) => ctx.parallel([() => ctx.pipeline([code], (item) => ctx.tool("fail", item))]);
    await expect(run(body)).rejects.toMatchObject({ code });
  });

  test("an item of a pipeline does not wait for the others", async () => {
    const driver = createDriver();
    const body: Body = (ctx) =>
      ctx.pipeline(
        [0, 1],
        (item) => ctx.tool("one", item),
        (item) => ctx.tool("two", item),
      );
    await driver.run(body, { restart, pick: (count) => count - 1 });
    expect(
      driver
        .calls()
        .map(({ call, input }) => `${call.name},${JSON.stringify(input)}`)
        .join(" "),
    ).toBe("one,0 one,1 two,1 two,0");
  });

  test("remarks are emitted once, in the phase of their branch", async () => {
    const { remarks, calls } = await run(async (ctx) => {
      ctx.phase("Outer");
      ctx.log("same");
      ctx.log("same");
      await ctx.parallel([() => (ctx.phase("Inner"), ctx.tool("a")), () => ctx.tool("b")]);
      ctx.feedback("finding", "found", { line: 3 });
      await ctx.agent("c", { phase: "Own" });
      ctx.feedback("progress", "half");
    });
    expect(remarks).toMatchObject([
      { type: "phase", message: "Outer" },
      { type: "log", message: "same", phase: "Outer" },
      { type: "log", message: "same", phase: "Outer" },
      { type: "phase", message: "Inner" },
      { type: "finding", message: "found", data: { line: 3 }, phase: "Outer" },
      { type: "feedback", kind: "progress", message: "half" },
    ]);
    expect(calls.map(({ call }) => call.phase)).toEqual(["Inner", "Outer", "Own"]);
  });

  test("a step's code runs once, with a tool's context, and cannot use the script's", async () => {
    let runs = 0;
    const { output } = await run(async (ctx) => [
      await ctx.step("count", ({ attempt }) => [++runs, attempt]),
      await ctx.step("bad", () => turn().then(() => ctx.tool("t"))).catch((error: Error) => error.message),
      await ctx.tool("t", "after"),
    ]);
    expect(output).toEqual([[1, 1], expect.stringContaining('ctx.tool was called inside step "bad"'), "after"]);
  });

  test("time and budget move with results, also those of branches, and spending is charged once", async () => {
    const { output, driver } = await run(
      async (ctx) => {
        const seen = [ctx.now(), ctx.budget.remaining];
        ctx.budget.spend(10);
        seen.push(ctx.budget.spent);
        await ctx.parallel([() => ctx.agent("a"), () => ctx.agent("b")]);
        return [...seen, ctx.now(), ctx.budget.spent, ctx.budget.remaining, ctx.budget.total];
      },
      () => ({ output: "ok", usage: { tokens: 50, usd: 1 } }),
      { tokens: 100 },
    );
    expect(output).toEqual([
      startedAt,
      { tokens: 100, usd: Infinity },
      { tokens: 10, usd: 0 },
      startedAt + 20,
      { tokens: 110, usd: 2 },
      { tokens: 0, usd: Infinity },
      { tokens: 100 },
    ]);
    expect(driver.spent().tokens).toBe(110);
  });

  test("an agent's options become its config", async () => {
    const { output, calls } = await run(
      async (ctx) => [
        await ctx.agent("a"),
        await ctx.agent("b", {
          profile: "coder",
          maxCostUsd: 1,
          approve: [{ tool: "exec", allowSelf: true }],
          timeout: "1m",
        }),
        await ctx.agent("c", { agentType: "planner", profile: "coder", config: { myKey: 1 } }),
      ],
      () => ({ output: "ok", usage: { tokens: 3, usd: 0 } }),
    );
    expect(output).toContainEqual({ output: "ok", data: null, usage: { tokens: 3, usd: 0 } });
    expect(calls.map(({ call }) => [call.name, call.options])).toEqual([
      ["llm", undefined],
      ["coder", { timeout: "1m", config: { max_cost_usd: 1, approve: [{ tool: "exec", allow_self: true }] } }],
      ["planner", { config: { myKey: 1, profile: "coder" } }],
    ]);
  });

  test("a JSON Schema goes to the engine and to the agent", async () => {
    const schema = { type: "object", additionalProperties: false };
    const { output, calls } = await run(
      (ctx) => ctx.agent("a", { schema }),
      () => ({ output: { n: 1 } }),
    );
    expect(calls[0]?.call.options).toEqual({ output_schema: schema, config: { schema } });
    expect(output).toMatchObject({ output: '{"n":1}', data: { n: 1 } });
  });

  test("a Standard Schema is sent as JSON Schema, and then refines and transforms the answer", async () => {
    const schema = z.object({
      n: z
        .number()
        .refine((n) => n % 2 === 0, "odd")
        .transform(String),
    });
    const body: Body = (ctx) => ctx.agent("a", { schema });
    const { output, calls } = await run(body, () => ({ output: { n: 2 } }));
    expect(calls[0]?.call.options?.output_schema).toMatchObject({ required: ["n"] });
    expect(output).toMatchObject({ data: { n: "2" } });
    await expect(run(body, () => ({ output: { n: 1 } }))).rejects.toMatchObject({
      code: "invalid_output",
      message: expect.stringContaining("n: odd"),
      output: { n: 1 },
    });
  });

  test("with a schema that JSON Schema cannot express, the text is parsed here", async () => {
    const body: Body = (ctx) => ctx.agent("a", { schema: z.custom<number[]>(Array.isArray) });
    const { output, calls } = await run(body, () => ({ output: "Here:\n```json\n[1]\n```" }));
    expect([calls[0]?.call.options, output]).toMatchObject([undefined, { data: [1] }]);
    await expect(run(body, () => ({ output: "no idea" }))).rejects.toMatchObject({ code: "invalid_output" });
  });
});

test("a value in place of a log line's level joins the line", async () => {
  const driver = createDriver();
  await driver.run((ctx) => [ctx.log("slow", "warn"), ctx.log("got", { n: 1 } as never)]);
  expect(driver.remarks()).toMatchObject([
    { kind: "warn", message: "slow" },
    { kind: "info", message: "got { n: 1 }" },
  ]);
});

test("random numbers and UUIDs depend on the seed, and do not repeat", async () => {
  const draw = (seed: string) =>
    createDriver({}, seed).run((ctx) =>
      ctx.pipeline([...Array(200).keys()], () => [ctx.random(), ctx.random(), ctx.uuid()]),
    );
  const rows = (await draw("a")) as [number, number, string][];
  expect(await draw("a")).toEqual(rows);
  expect(new Set([rows, await draw("b")].flat(2)).size).toBe(1200);
  expect(rows.every(([x, , id]) => x >= 0 && x < 1 && z.uuidv4().safeParse(id).success)).toBe(true);
});

test("a secret's place is sent beside the input, and data that looks like a reference is only data", async () => {
  const driver = createDriver();
  const lookalike = JSON.parse('{"__proto__":{"name":"A"},"text":"[secret]"}');
  await driver.run((ctx) => {
    const ref = ctx.secretRef("A", { prefix: "Bearer " });
    return ctx.tool("http", { headers: [{ authorization: ref }], lookalike, copy: structuredClone(ref) });
  });
  const [{ call, input }] = driver.calls() as [Call];
  expect(call.secrets).toEqual([{ path: ["headers", 0, "authorization"], name: "A", prefix: "Bearer " }]);
  expect(JSON.stringify(input)).toBe(JSON.stringify({ headers: [{ authorization: "[secret]" }], lookalike, copy: {} }));
});

test("an agent keeps a tool's context, and a script does not", async () => {
  const base = { runId: "r", secret: async () => "value" };
  const body: Body = async (ctx) => [ctx.runId, await ctx.secret("A")];
  expect(await createDriver().start(body, { base, script: false }).result).toEqual(["r", "value"]);
  await expect(createDriver().start(body, { base }).result).rejects.toThrow("ctx.secretRef");
});

const loop: unknown[] = [];
loop.push({ loop });

test.each<[string, Body]>([
  [".a[0].b.c.d is a function", (ctx) => ctx.tool("t", { a: [{ b: { c: { d() {} } } }] })],
  ["it is a bigint", (ctx) => ctx.tool("t", 1n)],
  [".n is NaN", (ctx) => ctx.tool("t", { n: NaN })],
  ["of the type Map", (ctx) => ctx.tool("t", new Map())],
  ["await it first", (ctx) => ctx.tool("t", { a: Promise.resolve() })],
  ["contains itself", (ctx) => ctx.tool("t", loop)],
  ["limits.value_depth", (ctx) => ctx.tool("t", JSON.parse("[".repeat(9) + "]".repeat(9)))],
  ["limits.value_bytes", (ctx) => ctx.tool("t", "é".repeat(600))],
  ["limits.value_bytes", (ctx) => ctx.log("é".repeat(600))],
  ['did you mean "interrupt"', (ctx) => ctx.tool("t", 1, { interupt: {} } as never)],
  ['did you mean "retry"', (ctx) => ctx.tool("t", 1, { retry_policy: {} } as never)],
  ['did you mean "maxSteps"', (ctx) => ctx.agent("a", { max_steps: 1 } as never)],
  ["needs the tool's name", (ctx) => ctx.tool({} as never)],
  ["needs a function", (ctx) => ctx.step("s", 1 as never)],
  ["not their results", (ctx) => ctx.parallel([Promise.resolve()] as never)],
  ["as separate arguments", (ctx) => ctx.pipeline([1], [() => 1] as never)],
  ["a duration such as", (ctx) => ctx.sleep("soon")],
  ["nothing below 0", (ctx) => ctx.budget.spend(-1)],
  ["has no text", (ctx) => "Bearer ".concat(ctx.secretRef("A") as never)],
  ["has no text", (ctx) => JSON.stringify(ctx.secretRef("A"))],
  ["has no text", (ctx) => ctx.tool("t", 1, { config: { key: ctx.secretRef("A") } })],
])("a wrong call is refused where it is made: %s", async (words, body) => {
  const limits = { ...defaultLimits, valueDepth: 8, valueBytes: 1000 };
  const execution = createDriver().start(body, { limits });
  await expect(execution.result).rejects.toMatchObject({
    message: expect.stringContaining(words),
    stack: expect.stringContaining("context.test.ts"),
  });
  expect(execution.batches).toEqual([]);
});

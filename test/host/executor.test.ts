import { describe, expect, test } from "vitest";
import { z } from "zod";
import { defaultLimits } from "../../src/model/limits.ts";
import { definePlugin, type Plugin, type Tool } from "../../src/sdk/index.ts";
import { hosted, isAlive, soon, token } from "./hosted.ts";

function adopted(plugin: Omit<Plugin<any, any>, "name">, options = {}) {
  const project = hosted({}, options);
  const manifest = project.host.adopt({ name: "test", ...plugin });
  return { ...project, manifest, call: project.caller(manifest.code) };
}
const run = (tool: Tool<any>["run"], options = {}) => adopted({ tools: { it: { run: tool } } }, options).call("it");
const throwing = (error: unknown) => run(() => Promise.reject(error)).fault();

describe("a result", () => {
  const cycle: Record<string, unknown> = {};
  cycle.self = cycle;

  test("is JSON, with undefined as null and keys kept as they are", async () => {
    expect(await run(() => undefined).output()).toBeNull();
    const text = '{"__proto__":1,"constructor":2}';
    expect(await run(() => JSON.parse(text)).outcome).toEqual({ kind: "completed", output: text });
  });

  test.each([[1n], [NaN], [() => 1], [new Map()], [new Set()], [cycle]])("cannot hold %s", async (part) => {
    const fault = await run(() => ({ list: [part] })).fault();
    expect(fault).toMatchObject({ code: "invalid_output", message: expect.stringContaining(".list[0]") });
  });

  test("must be within the limits", async () => {
    const limits = { ...defaultLimits, valueBytes: 100, valueDepth: 2 };
    expect((await run(() => "x".repeat(100), { limits }).fault()).code).toBe("too_large");
    expect((await run(() => [[[1]]], { limits }).fault()).code).toBe("too_deep");
  });

  test("is never reported synchronously, and a call aborted at once never runs", async () => {
    let runs = 0;
    const { call } = adopted({ tools: { it: { run: () => ++runs } } });
    call("it").call.abort("cancelled");
    const second = call("it");
    expect([runs, second.outcomes]).toEqual([0, []]);
    expect(await second.output()).toBe(1);
  });
});

describe("a fault", () => {
  test("takes its fields from the error, and its cause into the message", async () => {
    const fields = { code: "throttled", permanent: true, retryAfterMs: 50, output: { so: "far" } };
    const error = Object.assign(new Error("fetch failed", { cause: new Error("refused") }), fields);
    expect(await throwing(error)).toMatchObject({ ...fields, message: "fetch failed: refused" });
  });

  test("comes from anything that is thrown", async () => {
    expect(await throwing("text")).toEqual({ code: "tool_failed", message: "text" });
    expect((await throwing(undefined)).message).toBe("undefined");
    expect((await throwing({ status: 7, code: 7 })).message).toBe("{ status: 7, code: 7 }");
    expect((await throwing(new Proxy({}, { get: () => JSON.parse("") }))).code).toBe("tool_failed");
  });

  test("is masked before it is cut", async () => {
    const { call } = adopted({
      tools: { it: { run: () => Promise.reject(new Error(`${"x".repeat(8180)}${token}`.repeat(9))) } },
    });
    const fault = await call("it", null, { secrets: [token] }).fault();
    expect(fault.message.length).toBeLessThan(9000);
    expect(JSON.stringify(fault)).not.toContain(token.slice(0, 5));
  });
});

describe("schemas", () => {
  const { tools } = definePlugin({
    name: "typed",
    tools: {
      zod: { input: z.object({ n: z.number().default(2) }), output: z.number().max(9), run: ({ n }) => n * 2 },
      json: {
        input: { type: "object", properties: { n: { type: "number", default: 2 } } },
        output: { type: "number", maximum: 9 },
        run: ({ n }: { n: number }) => n * 2,
      },
    },
  });

  test.each(["zod", "json"])("a %s one fills defaults, and checks the input and the output", async (name) => {
    const { call, manifest } = adopted({ tools });
    expect(await call(name, {}).output()).toBe(4);
    expect(await call(name, { n: "1" }).fault()).toMatchObject({ code: "invalid_input", permanent: true });
    const tooBig = await call(name, { n: 5 }).fault();
    expect([tooBig.code, tooBig.permanent]).toEqual(["invalid_output", undefined]);
    const offer = manifest.kind === "plugin" && manifest.offers.find((found) => found.name === name);
    expect(offer).toMatchObject({ inputSchema: { properties: { n: { type: "number" } } } });
  });
});

describe("the context", () => {
  test("gives the step's identity and config", async () => {
    const { call, dir } = adopted({
      tools: { it: { run: (_, ctx) => [ctx.attempt, ctx.config, ctx.lessons, ctx.workDir] } },
    });
    expect(await call("it", null, { attempt: 2, config: { a: 1 } }).output()).toEqual([2, { a: 1 }, [], dir]);
  });

  test("masks a secret that it fetched, and keeps the code of a refusal", async () => {
    const call = run(async (_, { secret, log, progress }) => {
      const value = await secret("TOKEN");
      log(value, "warn");
      progress(value, { [value]: encodeURIComponent(value) });
      await secret("OTHER");
    });
    expect((await call.fault()).code).toBe("unknown_secret");
    expect([call.logs, call.progress]).toEqual([["warn [secret]"], [["[secret]", { "[secret]": "[secret]" }]]]);
  });

  test("bounds the log", async () => {
    const call = run((_, ctx) => Array.from({ length: 1500 }).forEach(() => ctx.log("line")));
    await call.output();
    expect([call.logs.length, call.logs.at(-1)]).toEqual([1001, expect.stringContaining("dropped")]);
  });

  test("reserves and charges, but never an amount that is not a number", async () => {
    const call = run(async (_, ctx) => ctx.usage(await ctx.reserve({ most: { tokens: 5, usd: 1 } })));
    await call.output();
    expect(call.charges).toEqual([{ tokens: 5, usd: 1 }]);
    expect((await run((_, ctx) => ctx.reserve({ most: { tokens: 500, usd: 0 } })).fault()).code).toBe(
      "budget_exceeded",
    );
    expect((await run((_, ctx) => ctx.usage({ usd: NaN })).fault()).code).toBe("invalid_call");
  });
});

describe("spawn", () => {
  test("passes arguments, input and variables as they are", async () => {
    const args = ["$HOME; `id`", "", "a b", "*"];
    const script = `console.log(JSON.stringify([process.argv.slice(1), process.env["a.b"], process.cwd(), fs.readFileSync(0, "utf8")])); process.exitCode = 3`;
    const command = [process.execPath, "-e", script, ...args];
    const options = { cwd: "sub", env: { "a.b": "c d" }, stdin: "é" };
    const { call, dir, write } = adopted({ tools: { it: { run: (_, ctx) => ctx.spawn(command, options) } } });
    write("sub/file", "");
    const result = await call("it").output();
    expect(JSON.parse(result.stdout)).toEqual([args, "c d", `${dir}/sub`, "é"]);
    expect(result).toMatchObject({ stderr: "", exitCode: 3, signal: null });
  });

  test.each([
    [["no-such-program"], {}, "not found on the PATH"],
    [["ls -l"], {}, "separate items"],
    [["ls"], { cwd: "missing" }, "there is no folder"],
    ["ls", {}, "a list of strings"],
    [["ls"], { cdw: "." }, 'did you mean "cwd"'],
  ])("refuses %j with %j", async (command: any, options: any, cause) => {
    expect((await run((_, ctx) => ctx.spawn(command, options)).fault()).message).toContain(cause);
  });

  test("stops a program that prints too much", async () => {
    const limits = { ...defaultLimits, valueBytes: 1000 };
    expect((await run((_, ctx) => ctx.spawn(["yes"]), { limits }).fault()).code).toBe("too_large");
  });

  test("ends what was left in the background when the call ends", async () => {
    const { stdout } = await run((_, ctx) => ctx.spawn(["sh", "-c", "sleep 60 & echo $!"])).output();
    await expect.poll(() => isAlive(Number(stdout)), soon).toBe(false);
  });

  test("on abort, kills a program that ignores SIGTERM before the next attempt starts", async () => {
    const { call, dir } = adopted({
      tools: {
        stubborn: { run: (_, ctx) => ctx.spawn(["sh", "-c", "trap '' TERM; echo $$ > pid; sleep 60"]) },
        pid: { run: async (_, ctx) => Number((await ctx.spawn(["cat", `${dir}/pid`])).stdout) },
        alive: { run: (pid) => isAlive(Number(pid)) },
      },
    });
    const first = call("stubborn", null, { idempotencyKey: "same" });
    await expect.poll(() => call("pid").output(), soon).toBeGreaterThan(0);
    const pid = await call("pid").output();
    first.call.abort("timeout");
    expect(await call("alive", pid, { idempotencyKey: "same" }).output()).toBe(false);
  });
});

test("a failed setup fails the call, and is tried again by the next", async () => {
  let tries = 0;
  const setup = () => void (++tries === 1 && JSON.parse("{"));
  const { call } = adopted({ setup, tools: { it: { run: () => tries } } });
  expect((await call("it").fault()).message).toMatch(/the setup of plugin "test" failed: .*JSON/);
  expect([await call("it").output(), await call("it").output()]).toEqual([2, 2]);
});

test("schedulers and recovery handlers answer, or are named in the refusal", async () => {
  const { host, manifest } = adopted(
    {
      schedulers: { last: { select: (ready) => ready.at(-1)!.id }, mute: () => new Promise(() => {}) },
      recovery: { quit: ({ error }) => ({ strategy: "fail_fast", reason: error.message }) },
    },
    { patience: { consult: 50 } },
  );
  const { code } = manifest;
  const ready = ["a", "b"].map((id) => ({ id, priority: 0, estimateMs: 1 }));
  expect(await host.consult({ code, kind: "scheduler", name: "last", ready })).toBe("b");
  const failure: any = { error: { code: "x", message: "why" } };
  expect(await host.consult({ code, kind: "recovery", name: "quit", failure })).toEqual({
    strategy: "fail_fast",
    reason: "why",
  });
  await expect(host.consult({ code, kind: "scheduler", name: "mute", ready })).rejects.toMatchObject({
    code: "scheduler_failed",
    message: 'the scheduler "mute" failed: it did not answer within 50ms',
  });
});

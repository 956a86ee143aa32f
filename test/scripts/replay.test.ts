import { expect, onTestFinished, test, vi } from "vitest";
import { createEngine } from "../../src/runtime/index.ts";
import { createProject } from "../e2e/project.ts";
import { remarks, script, scripted } from "./scripted.ts";

const call = (ctx, name, more = {}) => ctx.tool("probe", { name, ...more });

async function parked(body) {
  const r = await scripted(body);
  const id = await r.start();
  await r.asked(id);
  return { r, id };
}

test("a script that diverges pauses before any effect, and --latest reuses its unchanged calls", async () => {
  const body = (second) => async (ctx) => {
    ctx.log("begun");
    const results = [await call(ctx, "a"), call(ctx, second)];
    return second === "b" ? [await results[1], await ctx.waitFor("go")] : results[0];
  };
  const { r, id } = await parked(body("b"));
  await r.restart([script(body("c"))]);
  await r.engine.signal(id, "go", "went");
  expect(await r.engine.wait(id, { orAttention: true })).toMatchObject({
    status: "paused",
    error: { code: "diverged", message: expect.stringMatching(/probe\.2.*\{"name":"c"\}.*--latest/) },
  });
  expect(r.called()).toEqual(["a", "b"]);
  expect((await r.engine.get(id)).error.message.match(/--latest/g)).toHaveLength(1);

  await r.restart([
    script(async (ctx) => (ctx.log("begun"), [await call(ctx, "c"), await call(ctx, "a"), await ctx.waitFor("go")])),
  ]);
  await r.engine.resume(id, { latest: true });
  expect([(await r.engine.wait(id)).output, r.called()]).toEqual([
    ["c", "a", "went"],
    ["a", "b", "c"],
  ]);
  expect(await remarks(r, id, ["workflow.log"])).toEqual(["workflow.log begun"]);
});

test("a run that diverged goes on with a plain resume once its code is back", async () => {
  const body = async (ctx) => [await call(ctx, "a"), await ctx.waitFor("go")];
  const { r, id } = await parked(body);
  await r.restart([script(() => "early")]);
  await r.engine.signal(id, "go", 1);
  expect((await r.engine.wait(id, { orAttention: true })).error.code).toBe("diverged");
  await r.restart([script(body)]);
  await r.engine.resume(id);
  expect([(await r.engine.wait(id)).output, r.called()]).toEqual([["a", 1], ["a"]]);
});

test("with --latest, a wait that the new code has dropped takes no signal", async () => {
  const { r, id } = await parked((ctx) => ctx.parallel([() => ctx.waitFor("go")]));
  await r.engine.pause(id);
  await r.restart([script((ctx) => ctx.waitFor("go"))]);
  await r.engine.resume(id, { latest: true });
  await r.engine.signal(id, "go", 1);
  expect((await r.engine.wait(id, { orAttention: true })).output).toBe(1);
});

test.each([
  ["a function", () => ({ f() {} }), /\.f is a function/],
  ["a Map", () => [new Map()], /\[0\] is of the type Map/],
  ["NaN", () => Number.NaN, /it is NaN/],
  ["a call that it did not await", (ctx) => ({ a: call(ctx, "a") }), /\.a is a promise; await it/],
])("a script that returns %s fails, naming the place", async (_what, body, message) => {
  const r = await scripted(body);
  expect((await r.run()).error).toMatchObject({ code: "invalid_output", message: expect.stringMatching(message) });
});

test("a list of functions that returned nothing is an output of nulls", async () => {
  const r = await scripted((ctx) => ctx.pipeline(["a", "b"], async (name) => void (await call(ctx, name))));
  expect([(await r.run()).output, r.called()]).toEqual([
    [null, null],
    ["a", "b"],
  ]);
});

test.each([
  ["before any call", () => {}],
  ["after a call", (ctx) => call(ctx, "a")],
])("a script that awaits what can never settle, %s, has stalled", async (_when, first) => {
  let reached = false;
  const r = await scripted(async (ctx) => {
    await first(ctx);
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "Date"] });
    reached = true;
    await new Promise(() => {});
  });
  onTestFinished(() => void vi.useRealTimers());
  const id = await r.start();
  while (!reached) await new Promise(setImmediate);
  vi.advanceTimersByTime(30_000);
  vi.useRealTimers();
  expect((await r.engine.wait(id)).error).toMatchObject({ code: "stalled", message: expect.stringContaining("30s") });
});

const version = (n) => `export default {
  async run(args: unknown, ctx) {
    const first = await ctx.step("first", () => ${n});
    if ((await ctx.waitFor("go")) && ${n} === 1) throw new Error("version 1 is wrong");
    return [first, ${n}];
  },
};`;

test("a file's runs keep their code through an edit and a restart, until they are resumed with --latest", async () => {
  const project = createProject({ "workflows/s.ts": version(1), "workflows/broken.ts": "export default {\n  run( {" });
  const options = { dir: project.dir, store: `${project.dir}/runs.db` };
  let engine = await createEngine(options);
  onTestFinished(() => engine.close());
  await expect(engine.run("broken")).rejects.toThrow(/broken\.ts:2:/);
  const [good, bad] = [await engine.start("s"), await engine.start("s")].map(({ id }) => id);
  for (const id of [good, bad]) await engine.wait(id, { orAttention: true });
  await engine.close();

  project.write("workflows/s.ts", version(2));
  engine = await createEngine(options);
  await engine.signal(good, "go", false);
  expect((await engine.wait(good)).output).toEqual([1, 1]);
  await engine.signal(bad, "go", true);
  expect((await engine.wait(bad)).error.stack).toMatch(/version 1 is wrong\n.*workflows\/s\.ts:4:/);
  await engine.resume(bad);
  expect((await engine.wait(bad)).status).toBe("failed");
  await engine.resume(bad, { latest: true });
  expect((await engine.wait(bad)).output).toEqual([1, 2]);
});

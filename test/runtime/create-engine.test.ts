import { expect, onTestFinished, test } from "vitest";
import { createEngine, createManualClock } from "../../src/runtime/index.ts";
import { createProject } from "../e2e/project.ts";
import { probe, rig } from "../kernel/rig.ts";
import { script, scripted } from "../scripts/scripted.ts";

async function open(options) {
  const engine = await createEngine(options);
  onTestFinished(() => engine.close());
  return engine;
}

test("a run goes on in the next engine on the same file, by the supplied clock", async () => {
  const clock = createManualClock(1000);
  let steps = 0;
  const nap = script(async (ctx) => (await ctx.step("once", () => ++steps), await ctx.sleep("1d"), ctx.now()));
  const options = { store: `${createProject().dir}/runs.db`, clock, workflows: [nap] };
  const first = await open(options);
  const { id, createdAt } = await first.start("w");
  for await (const _ of first.events(id, { types: ["step.waiting"] })) break;
  await first.close();
  clock.advance(86_400_000);
  expect([createdAt, (await (await open(options)).wait(id)).output, steps]).toEqual([1000, 86_401_000, 1]);
});

test("a supplied store stays open for its owner", async () => {
  const r = await scripted(() => 1);
  const { id } = await r.run();
  await r.engine.close();
  expect((await r.store.run(id)).status).toBe("completed");
  await expect(r.engine.start("w")).rejects.toMatchObject({ code: "unavailable" });
});

test("the responder answers each interrupt once, also one that was open before it came", async () => {
  const r = await scripted(async (ctx) => [await ctx.question("first"), await ctx.question("second", ["a", "b"])]);
  const id = await r.start();
  await r.asked(id);
  const asked: string[] = [];
  const onInterrupt = ({ message, choices }) => (asked.push(message), { approved: true, data: choices[1] ?? "free" });
  await r.restart(undefined, { onInterrupt });
  expect([(await r.engine.wait(id)).output, asked]).toEqual([
    ["free", "b"],
    ["first", "second"],
  ]);
});

test("a responder that throws is logged, and leaves the interrupt open", async () => {
  let logged;
  const failure = new Promise((resolve) => (logged = resolve));
  const logger = { debug() {}, info() {}, warn() {}, error: logged };
  const r = await scripted((ctx) => ctx.question("q"), {
    logger,
    onInterrupt: () => Promise.reject(new Error("away")),
  });
  const id = await r.start();
  expect(await failure).toMatchObject({ err: { message: "away" } });
  expect(await r.asked(id)).toMatchObject([{ status: "open" }]);
});

function recorder() {
  const ended: unknown[] = [];
  const startSpan = (name, { attributes }) => {
    let problem = "";
    return {
      setStatus: ({ message }) => (problem = message),
      end: () => void ended.push([name, attributes["regraft.attempt"] ?? 0, problem]),
    };
  };
  return { ended, tracer: { startSpan } };
}

test("the tracer gets a span for the run and for each attempt", async () => {
  const { ended, tracer } = recorder();
  const r = await rig({ steps: [probe("a", { retry_policy: { initial_delay: "0s" } }, { fails: 1 })] }, { tracer });
  await r.run();
  expect(ended).toEqual([
    ["step a", 1, "a failed"],
    ["step a", 2, ""],
    ["run w", 0, ""],
  ]);
});

test("a run and an attempt that span a restart have one span each", async () => {
  const { ended, tracer } = recorder();
  const r = await rig({ steps: [probe("a", {}, { hold: true })] }, { tracer });
  const id = await r.start();
  await r.restart();
  expect(ended).toEqual([]);
  r.release("a");
  await r.engine.wait(id);
  expect(ended).toEqual([
    ["step a", 1, ""],
    ["run w", 0, ""],
  ]);
});

test("a tracer that throws disturbs no run", async () => {
  const tracer = { startSpan: () => JSON.parse("{") };
  expect((await (await rig({ steps: [probe("a")] }, { tracer })).run()).status).toBe("completed");
});

test.each([
  [{ stor: "runs.db" }, /did you mean "store"/],
  [{ limits: { runNode: 5 } }, /did you mean "runNodes"/],
  [{ defaultBudget: { token: 5 } }, /did you mean "tokens"/],
  [{ workflows: [script(() => 1), script(() => 2)] }, /two modules are named "w"/],
])("the options %j are refused", async (options, message) => {
  await expect(createEngine(options as any)).rejects.toThrow(message);
});

test("a start is refused for a budget or an input that would not mean what it says", async () => {
  const { engine } = await scripted((_ctx, args) => args);
  await expect(engine.run("w", 1, { budget: { usd: Number.NaN } })).rejects.toThrow(/a budget is/);
  await expect(engine.run("w", 1, { idempotency_key: "k" })).rejects.toThrow(/"idempotencyKey"/);
  await expect(engine.run("w", { seen: new Set([1]) })).rejects.toThrow(/\.seen is of the type Set/);
  expect(await engine.list()).toEqual([]);
});

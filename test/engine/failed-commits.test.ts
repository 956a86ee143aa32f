import { describe, expect, test } from "vitest";
import { owner } from "../../src/model/actor.ts";
import { defineScript } from "../../src/sdk/index.ts";
import { until, work, world } from "./world.ts";

const chain = (first = {}, second = {}) => ({
  steps: [work("a", first, { hold: true }), work("b", { depends_on: "a", ...second })],
});
const unavailable = { code: "unavailable" };

test("a start that cannot be written is refused, runs nothing and leaves nothing", async () => {
  const w = await world(chain());
  w.failNext("before");
  await expect(w.start()).rejects.toMatchObject(unavailable);
  await w.pass(5000);
  expect([w.calls, w.engine.residentRuns(), await w.engine.list({ limit: 9 })]).toEqual([[], 0, []]);
});

test("a start that was written but not confirmed goes on, and its key finds it", async () => {
  const w = await world({ steps: [work("a", { at_most_once: true })] });
  w.failNext("after");
  await expect(w.start(1, { idempotencyKey: "k" })).rejects.toMatchObject(unavailable);
  expect(w.calls).toEqual([]);
  await w.pass(50);
  expect(await w.status(await w.start(1, { idempotencyKey: "k" }))).toBe("completed");
  expect(w.calls).toEqual(["a"]);
});

describe.each(["before", "after"])("a commit that fails %s it is written", (when) => {
  test("starts nothing, and then each step runs once", async () => {
    const w = await world(chain({ at_most_once: true }, { at_most_once: true }));
    const id = await w.start();
    const ended = w.engine.wait(id);
    w.failNext(when);
    await w.finish("a");
    expect(w.calls).toEqual(["a"]);
    await w.pass(50);
    expect(await ended).toMatchObject({ status: "completed", output: { b: "b" } });
    expect(w.calls).toEqual(["a", "b"]);
  });

  test("keeps a log line once", async () => {
    const w = await world(chain(), {
      a(ctx) {
        ctx.log("once");
        return new Promise(() => {});
      },
    });
    const runId = await w.start();
    w.failNext(when);
    await w.finish("a");
    await w.pass(50);
    expect(await w.history({ runId, types: ["step.log"] })).toHaveLength(1);
  });

  test("answers a reservation later, and charges once", async () => {
    const w = await world(chain(), {
      async a(ctx) {
        await ctx.reserve({ most: { tokens: 50, usd: 0 } });
        w.failNext(when);
        ctx.usage({ tokens: 7 });
        return new Promise(() => {});
      },
    });
    const id = await w.start(null, { budget: { tokens: 60 } });
    w.failNext(when);
    await w.finish("a");
    await w.pass(1000, 2);
    expect(w.failures).toBe(2);
    expect(await w.engine.get(id)).toMatchObject({ status: "running", usage: { tokens: 7 } });
  });

  test("still tells those who watch interrupts", async () => {
    const w = await world(chain({}, { interrupt: { message: "go?" } }));
    await w.start();
    const next = w.engine.watchInterrupts(undefined, new AbortController().signal).next();
    await w.settle();
    w.failNext(when);
    await w.finish("a");
    await w.pass(50);
    expect((await next).value).toMatchObject({ message: "go?" });
  });

  test("does not acknowledge a cancel, which then holds only if it was written", async () => {
    const w = await world(chain());
    const id = await w.start();
    w.failNext(when);
    await expect(w.engine.cancel(id, "", owner)).rejects.toMatchObject(unavailable);
    await w.pass(50);
    await w.finish("a");
    expect(await w.status(id)).toBe(when === "after" ? "cancelled" : "completed");
  });
});

test("a result that came in time does not time out during a long outage", async () => {
  const w = await world({ steps: ["a", "b"].map((id) => work(id, { timeout: "10s" }, { hold: true })) });
  const id = await w.start();
  w.down = true;
  await w.finish("a");
  await w.finish("b");
  await w.pass(5000, 6);
  await expect(w.engine.pause(id, owner)).rejects.toMatchObject(unavailable);
  expect(await w.engine.get(id)).toMatchObject({ status: "running" });
  w.down = false;
  await w.pass(5000);
  expect([await w.status(id), w.calls, w.errors.length]).toEqual(["completed", ["a", "b"], 1]);
});

test.each([1, 2, 3])("with a third of all commits failing, every step runs once (seed %i)", async (seed) => {
  const script = defineScript({
    name: "s",
    async run(input: any, ctx) {
      for (const name of ["x", "y"]) await ctx.tool("work", { name: `${input}${name}` });
      ctx.log("done");
      return input;
    },
  });
  const step = (id, fields = {}) => work(id, { at_most_once: true, ...fields }, { name: `{{.input}}${id}` });
  const steps = [step("a"), step("b", { limit: { concurrency: 2 } }), step("c", { depends_on: ["a", "b"] })];
  const w = await world([{ steps, limit: { concurrency: 4 } }, script]);
  let state = seed;
  w.trouble = () => ["before", "after"][(state = (state * 48_271) % 2_147_483_647) % 6];
  for (let n = 0; n < 20; n++) {
    const start = () => w.start(n, { workflow: n % 4 ? "w" : "s", idempotencyKey: `${n}` }).catch(() => "");
    for (let tries = 0; tries < 20 && !(await start()); tries++) await w.pass(100);
  }
  await until(async () => {
    await w.pass(1000);
    expect(await w.engine.list({ limit: 50 })).toMatchObject(
      Array.from({ length: 20 }, () => ({ status: "completed" })),
    );
  });
  expect(w.failures).toBeGreaterThan(10);
  expect([w.calls.length, new Set(w.calls).size]).toEqual([55, 55]);
  expect(await w.history({ types: ["workflow.log"] })).toHaveLength(5);
});

test("a run that another owner has claimed is let go, and the others go on", async () => {
  const w = await world({ steps: [work("a", {}, { name: "{{.input}}", hold: true }), work("b", { depends_on: "a" })] });
  const [taken, other] = [await w.start("x"), await w.start("y")];
  const waiting = w.engine.wait(taken).catch((error) => error);
  const { seq } = await w.disk.claim(taken);
  w.release("x");
  await w.finish("y");
  expect(await waiting).toMatchObject(unavailable);
  expect([(await w.disk.run(taken)).seq, await w.status(other), w.calls]).toEqual([seq, "completed", ["x", "y", "b"]]);
});

describe("an internal error in a decision", () => {
  const notify = { tool: "work", input: { name: "notice", url: "{{ interrupt.url }}" } };
  const workflows = [chain({}, { interrupt: { message: "go?", notify } }), { id: "other", steps: [work("o")] }];
  const bug = () => {
    throw new TypeError("a bug");
  };

  test("that passes costs no step a second run", async () => {
    const w = await world(workflows);
    const id = await w.start();
    w.interruptUrl = bug;
    await w.finish("a");
    w.interruptUrl = () => "";
    await w.pass(50);
    expect([await w.status(id), w.calls, w.errors.length]).toEqual(["waiting", ["a", "notice"], 1]);
  });

  test("that stays leaves a run that can be cancelled after a restart", async () => {
    const w = await world(workflows);
    const id = await w.start();
    w.interruptUrl = bug;
    await w.finish("a");
    await w.pass(5000, 2);
    await w.restart();
    await w.engine.cancel(id, "", owner);
    expect([await w.status(id), w.calls]).toEqual(["cancelled", ["a"]]);
  });

  test("that stays pauses its run, which can be resumed, and no other", async () => {
    const w = await world(workflows);
    const id = await w.start();
    w.interruptUrl = bug;
    await w.finish("a");
    expect(await w.status(await w.start(null, { workflow: "other" }))).toBe("completed");
    await w.pass(5000, 10);
    expect(await w.engine.get(id)).toMatchObject({
      status: "paused",
      needsAttention: true,
      error: { code: "internal", message: expect.stringContaining("a bug") },
    });
    expect([w.calls, w.used.claim]).toEqual([["a", "o"], 2]);
    w.interruptUrl = () => "";
    await w.engine.resume(id, {}, owner);
    await w.settle();
    await w.finish("a");
    expect(await w.status(id)).toBe("waiting");
  });
});

test("a run whose journal cannot be read is tried once, and holds up no other", async () => {
  const w = await world(chain());
  const [damaged, sound] = [await w.start(), await w.start()];
  await w.runtime.close(0);
  const { seq, epoch } = await w.disk.claim(damaged);
  await w.disk.commit([{ runId: damaged, epoch, seq, count: 1, chunk: new Uint8Array([255, 255]) }]);
  await w.restart();
  await w.pass(2000, 5);
  await w.finish("a");
  expect([await w.status(sound), w.used.claim]).toEqual(["completed", 2]);
});

import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { rig } from "../kernel/rig.ts";
import { agents, script, scripted } from "./scripted.ts";

const tokens = (count) => ({ tokens: count, usd: 0 });
const meter = (ctx, most, uses?, more = {}, options?) =>
  ctx.tool("meter", { most: tokens(most), uses: uses === undefined ? undefined : tokens(uses), ...more }, options);
const codeOf = (promise) => promise.catch((error) => error.code);
const budgeted = (count, more = {}) => ({ fields: { budget: { tokens: count } }, ...more });

describe.each([false, true])("with alwaysReplay %s", (alwaysReplay) => {
  const open = (run, options = {}) => scripted(run, { alwaysReplay, ...options });

  test("a call is charged what it reports, and all that it reserved if it reports nothing", async () => {
    const r = await open(async (ctx) => {
      await meter(ctx, 50, 5);
      await meter(ctx, 20);
      await codeOf(meter(ctx, 30, undefined, { fails: true }));
      await codeOf(meter(ctx, 40, 0, { fails: true }));
      return [ctx.budget.total, ctx.budget.spent.tokens, ctx.budget.remaining.tokens];
    }, budgeted(100));
    expect(await r.run()).toMatchObject({ output: [{ tokens: 100 }, 55, 45], usage: tokens(55) });
  });

  test("calls wait while others hold the rest, and the last makes do with what is left", async () => {
    const r = await open(async (ctx) => {
      await Promise.all([1, 2, 3].map(() => meter(ctx, 60, 20)));
      return meter(ctx, 60, undefined, { least: tokens(10) });
    }, budgeted(100));
    expect(await r.run()).toMatchObject({ output: tokens(40), usage: tokens(100) });
  });

  test("a nested workflow spends from its own budget and from its caller's", async () => {
    const child = script((ctx) => (ctx.budget.spend(30), ctx.budget.remaining.tokens), {
      name: "child",
      budget: { tokens: 40 },
    });
    const r = await open(
      async (ctx) => {
        ctx.budget.spend(20);
        return [ctx.budget.remaining.tokens, await ctx.workflow("child"), ctx.budget.remaining.tokens];
      },
      budgeted(100, { others: [child] }),
    );
    expect(await r.run()).toMatchObject({ output: [80, 10, 50], usage: tokens(50) });
  });

  test("a spent budget skips retries and is thrown through parallel, and a resume adds to what was spent", async () => {
    const options = { retry: { maxAttempts: 3, initialDelay: 0 } };
    const r = await open(
      async (ctx) => [await meter(ctx, 80, 80), await ctx.parallel([() => meter(ctx, 30, 30, {}, options)])],
      budgeted(100),
    );
    const { id, error } = await r.run();
    expect(error).toMatchObject({
      code: "budget_exceeded",
      message: expect.stringContaining("80 tokens of its budget of 100"),
    });
    expect(await r.history(id, ["step.retrying"])).toEqual([]);
    await r.engine.resume(id, { budget: { tokens: 110 } });
    expect(await r.engine.wait(id)).toMatchObject({ status: "completed", usage: tokens(110) });
  });

  test("a script that stopped at what was left goes on under a larger budget", async () => {
    const r = await open(async (ctx) => {
      await meter(ctx, 80, 80);
      if (ctx.budget.remaining.tokens < 50) throw new Error("too little");
      return meter(ctx, 50, 50);
    }, budgeted(100));
    const { id } = await r.run();
    await r.engine.resume(id, { budget: { tokens: 200 } });
    expect(await r.engine.wait(id)).toMatchObject({ status: "completed", usage: tokens(130) });
  });
});

test("dollars add up exactly", async () => {
  const dime = { usd: 0.1 };
  const r = await scripted(async (ctx) => {
    for (let n = 0; n < 2; n++) await ctx.tool("meter", { most: dime, uses: dime });
    return [ctx.budget.remaining.usd, await ctx.tool("meter", { most: dime })];
  });
  expect(await r.run(null, { budget: { usd: 0.3 } })).toMatchObject({ output: [0.1, dime], usage: { usd: 0.3 } });
});

test("an unknown price is refused only under a budget in dollars", async () => {
  const r = await scripted((ctx) => meter(ctx, 1, 1, { unpriced: true }));
  expect((await r.run(null, { budget: { tokens: 5 } })).status).toBe("completed");
  expect((await r.run(null, { budget: { usd: 5 } })).error.code).toBe("unpriced");
});

test("a budget of 0 is a limit, and the default applies to a run that has none", async () => {
  const r = await scripted((ctx) => ctx.agent("p"), { defaultBudget: { tokens: 0 } });
  expect([(await r.run()).error.code, r.called()]).toEqual(["budget_exceeded", []]);
  expect((await r.run(null, { budget: { tokens: 10 } })).status).toBe("completed");
});

test("a new limit on tokens leaves the one on dollars", async () => {
  const r = await scripted((ctx) => meter(ctx, 10, 10), { fields: { budget: { tokens: 1, usd: 2 } } });
  const { id, budget } = await r.run(null, { budget: { tokens: 5 } });
  expect(budget).toEqual({ tokens: 5, usd: 2 });
  expect((await r.engine.resume(id, { budget: { tokens: 10 } })).budget).toEqual({ tokens: 10, usd: 2 });
});

test("a call's own budget says how to raise it", async () => {
  const r = await scripted((ctx) => meter(ctx, 10, 10, {}, { budget: { tokens: 5 } }));
  expect((await r.run()).error.message).toMatch(/meter" has spent 0 tokens of its budget of 5 tokens.*--latest/);
});

test("a call does not wait for what its own agent holds", async () => {
  const run = async (_, ctx) => (await ctx.reserve({ most: tokens(60) }), meter(ctx, 60, 1, { least: tokens(1) }));
  const r = await scripted(
    (ctx) => ctx.tool("holder"),
    budgeted(100, { plugins: [{ name: "p", tools: { holder: { durable: true, run } } }] }),
  );
  expect((await r.run()).output).toEqual(tokens(40));
});

test("two holders that ask for more do not wait for each other", async () => {
  const twice = async (step) => (await step.reserve({ most: tokens(40) }), step.reserve({ most: tokens(40) }));
  const r = await scripted((ctx) => Promise.all([ctx.step("a", twice), ctx.step("b", twice)]), budgeted(100));
  expect((await r.run()).error).toMatchObject({
    code: "budget_exceeded",
    message: expect.stringContaining("set aside"),
  });
});

test.each(["restart", "cancel", "timeout"])("a call that a %s cuts off is charged in full", async (how) => {
  let hold = true;
  const work = async (step) => {
    if (!hold) return;
    await step.reserve({ most: tokens(40) });
    await new Promise((end) => (step.signal.aborted ? end(0) : step.signal.addEventListener("abort", end)));
  };
  const r = await scripted((ctx) => ctx.step("a", work, { timeout: "1s" }), budgeted(100));
  const id = await r.start();
  await r.event(id, "budget.reserved");
  hold = false;
  if (how === "timeout") r.clock.advance(1000);
  else await (how === "restart" ? r.restart() : r.engine.cancel(id));
  expect((await r.engine.wait(id)).usage).toEqual(tokens(40));
});

test("parallel and nested calls, with restarts, never spend past a budget", async () => {
  const { plan } = fc.letrec((tie) => ({
    plan: fc.oneof(
      { maxDepth: 3, depthSize: "large" },
      fc.record({
        most: fc.integer({ min: 1, max: 60 }),
        share: fc.nat(10),
        flexible: fc.boolean(),
        silent: fc.boolean(),
      }),
      { arbitrary: tie("group"), weight: 2 },
    ),
    group: fc.record({
      how: fc.constantFrom("row", "all", "workflow", "agent"),
      cap: fc.integer({ min: 20, max: 200 }),
      parts: fc.array(tie("plan"), { minLength: 2, maxLength: 3 }),
    }),
  }));
  const seen = { refused: 0, estimated: 0, restarts: 0 };
  const property = async (parts, total, restartsAt) => {
    /** What a provider would bill, by the path of the call. */
    const billed: [string, number][] = [];
    const caps = new Map([["", total]]);
    const bill = async ({ most, share, flexible, silent }, ctx) => {
      const granted = await ctx.reserve({ most: tokens(most), least: tokens(flexible ? 1 : most) });
      const used = Math.floor((granted.tokens * share) / 10);
      billed.push([ctx.stepId, used]);
      await new Promise(setImmediate);
      if (!silent) ctx.usage(tokens(used));
    };
    const all = (ctx, list) => Promise.all(list.map((part) => follow(ctx, part)));
    const follow = async (ctx, part) => {
      const options = { budget: { tokens: part.cap } };
      if (part.how === "all") return all(ctx, part.parts);
      if (part.how === "row") for (const each of part.parts) await follow(ctx, each);
      else if (part.how === "workflow") await codeOf(ctx.workflow("w", part, options));
      else await codeOf(part.how ? ctx.tool("group", part, options) : ctx.tool("bill", part));
    };
    const group = (part, ctx) => (caps.set(`${ctx.stepId}/`, part.cap), all(ctx, part.parts));
    const tools = { bill: { run: bill }, group: { durable: true, run: group } };
    const r = await rig([{ name: "w", run: group }], { plugins: [agents, { name: "p", tools }] });
    const id = await r.start({ parts, cap: total }, { budget: { tokens: total } });
    for (const count of restartsAt.toSorted((a, b) => a - b)) {
      const reached = await r.event(id, "budget.reserved", undefined, count).catch(() => {});
      if (reached) await r.restart().then(() => seen.restarts++);
    }
    const run = await r.engine.wait(id);
    const under = (prefix) => billed.reduce((sum, [path, used]) => sum + (path.startsWith(prefix) ? used : 0), 0);
    expect(run.status, run.error?.message).toBe("completed");
    for (const [prefix, cap] of caps) expect(under(prefix)).toBeLessThanOrEqual(cap);
    expect(run.usage.tokens).toBeGreaterThanOrEqual(under(""));
    expect(run.usage.tokens).toBeLessThanOrEqual(total);
    const events = await r.history(id, ["step.failed", "budget.charged"]);
    seen.refused += events.filter(({ payload }) => payload.value.error?.code === "budget_exceeded").length;
    seen.estimated += events.filter(({ payload }) => payload.value.estimated).length;
    await r.engine.close();
  };
  const restarts = fc.array(fc.integer({ min: 1, max: 6 }), { maxLength: 2 });
  const cases = fc.asyncProperty(
    fc.array(plan, { minLength: 2, maxLength: 3 }),
    fc.integer({ min: 40, max: 300 }),
    restarts,
    property,
  );
  await fc.assert(cases, { seed: 5, numRuns: 20, endOnFailure: true });
  expect(Math.min(...Object.values(seen))).toBeGreaterThan(5);
});

import { setImmediate as turn } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { grace, strandedWaits } from "../../../src/host/replay/turns.ts";
import { type Body, createDriver } from "./driver.ts";

function gate() {
  let open = () => {};
  const opened = new Promise<void>((resolve) => (open = resolve));
  return { open, opened };
}

/** A journal of `body` up to its call of "last", which is left unfinished. */
async function recorded(body: Body) {
  const driver = createDriver();
  const first = driver.start(body);
  for (await first.rest(); driver.pending()[0]?.call.name !== "last"; await first.rest())
    driver.finish(driver.pending()[0]);
  first.abort();
  return driver;
}

const names = (driver: ReturnType<typeof createDriver>) => driver.calls().map(({ call }) => call.name);

describe("turns", () => {
  test("a turn's remarks, calls and idle go in one batch, between turn(true) and turn(false)", async () => {
    const driver = createDriver();
    const execution = driver.start(async (ctx) => {
      ctx.log("hello");
      const a = ctx.tool("a");
      await Promise.resolve();
      return Promise.all([a, ctx.tool("b")]);
    });
    expect(execution.turns).toEqual([]);
    await execution.rest();
    driver.finishNamed("b");
    await execution.rest();
    expect(execution.batches).toMatchObject([
      [{ type: "log" }, { type: "call" }, { type: "call" }, { type: "idle", delivered: 0 }],
      [{ type: "idle", delivered: 1 }],
    ]);
    expect(execution.turns).toEqual([true, false, true, false]);
  });

  test("a race is won by the first recorded result, however deep its chain of promises", async () => {
    const body: Body = (ctx) => {
      let deep = ctx.tool("deep", "deep");
      for (let index = 0; index < 100; index++) deep = deep.then((value) => value);
      return Promise.race([ctx.tool("shallow", "shallow"), deep]);
    };
    const driver = createDriver();
    const first = driver.start(body);
    await first.rest();
    first.abort();
    driver.finishNamed("deep");
    driver.finishNamed("shallow");
    expect(await driver.start(body).result).toBe("deep");
  });

  test("an aborted function is given nothing more and sends nothing more", async () => {
    const driver = createDriver();
    const { open, opened } = gate();
    let resumed = false;
    const execution = driver.start(async (ctx) => {
      void opened.then(() => ctx.tool("late"));
      await ctx.tool("a");
      resumed = true;
    });
    await execution.rest();
    driver.finishNamed("a");
    execution.abort();
    open();
    await driver.wait();
    expect([resumed, names(driver), execution.ended()]).toEqual([false, ["a"], false]);
  });

  test("an agent that works directly still settles after an abort", async () => {
    const { open, opened } = gate();
    const execution = createDriver().start(() => opened.then(() => "done"), { script: false });
    await turn();
    execution.abort();
    open();
    expect(await execution.result).toBe("done");
  });

  test("ten thousand recorded calls replay without a message being sent again", async () => {
    const body: Body = async (ctx) => {
      let sum = 0;
      for (let index = 0; index < 10_000; index++) {
        ctx.log("again");
        sum += await ctx.tool<number>("add", index % 10);
      }
      return sum;
    };
    const driver = createDriver();
    await driver.run(body);
    const replay = driver.start(body);
    expect([await replay.result, replay.batches]).toEqual([45_000, []]);
  });
});

describe("keys", () => {
  const keysOf = async (body: Body) => {
    const driver = createDriver();
    await driver.run(body);
    return driver.calls().map(({ key }) => key);
  };

  test("a key stays what journals already hold", async () => {
    expect(await keysOf((ctx) => Promise.all([ctx.tool("echo", { a: 1 }), ctx.tool("echo", { a: 1 })]))).toEqual([
      "b467908f6cefb1c4",
      "b467908f6cefb1c4-1",
    ]);
  });

  test("the order of an input's fields, the label and the retry policy do not count", async () => {
    expect(await keysOf((ctx) => ctx.tool("t", { a: 1, b: 2 }))).toEqual(
      await keysOf((ctx) => ctx.tool("t", { b: 2, a: 1 }, { label: "x", retry: { maxAttempts: 2 } })),
    );
  });

  test("kind, name, input, config, secrets and position each count", async () => {
    const bodies: Body[] = [
      (ctx) => ctx.tool("t", "[secret]"),
      (ctx) => ctx.workflow("t", "[secret]"),
      (ctx) => ctx.tool("u", "[secret]"),
      (ctx) => ctx.tool("t", 1),
      (ctx) => ctx.tool("t", "[secret]", { config: { a: 1 } }),
      (ctx) => ctx.tool("t", ctx.secretRef("A")),
      (ctx) => ctx.parallel([() => ctx.tool("t", "[secret]")]),
      (ctx) => ctx.parallel([() => 0, () => ctx.tool("t", "[secret]")]),
      (ctx) => ctx.parallel([() => ctx.parallel([() => ctx.tool("t", "[secret]")])]),
    ];
    expect(new Set((await Promise.all(bodies.map(keysOf))).flat()).size).toBe(bodies.length);
  });

  test("concurrent parallels have the same keys whichever begins first", async () => {
    const both =
      (order: string[]): Body =>
      (ctx) =>
        Promise.all(order.map((name) => ctx.parallel([() => ctx.tool(name), () => ctx.tool(name)])));
    expect((await keysOf(both(["a", "b"]))).toSorted()).toEqual((await keysOf(both(["b", "a"]))).toSorted());
  });

  test("a function keeps its positions when another one ends", async () => {
    const body: Body = (ctx) => ctx.parallel([() => ctx.tool("a").then(() => ctx.tool("b"))]).then(() => ctx.tool("c"));
    const driver = createDriver();
    const execution = driver.start(body);
    await execution.rest();
    const alone = await keysOf(body);
    for (const name of ["a", "b"]) {
      driver.finishNamed(name);
      await execution.rest();
    }
    execution.abort();
    expect(driver.calls().map(({ key }) => key)).toEqual(alone);
  });
});

describe("divergence", () => {
  const original: Body = async (ctx) => [await ctx.tool("a", 1), await ctx.tool("last")];

  test("a call that matches nothing is never sent, and the error names both calls", async () => {
    const driver = await recorded(original);
    const replay = driver.start((ctx) => {
      ctx.log("new");
      return ctx.tool("b", { n: 2 });
    });
    await driver.wait();
    await expect(replay.result).rejects.toMatchObject({
      code: "diverged",
      message: expect.stringContaining('expected the function to call a, but it called tool "b" with {"n":2}'),
    });
    expect(replay.batches).toEqual([]);
  });

  test.each<[string, Body]>([
    ["it returned first", (ctx) => ctx.tool("a", 1)],
    ['it threw "oops" first', (ctx) => ctx.tool("a", 1).then(() => Promise.reject(new Error("oops")))],
    ["it stalled first", (ctx) => ctx.tool("a", 1).then(() => gate().opened)],
  ])("it has diverged if %s", async (words, body) => {
    const driver = await recorded(original);
    const replay = driver.start(body);
    await driver.wait();
    await expect(replay.result).rejects.toThrow(`call last, but ${words}`);
  });

  test("each real wait gets a grace of its own, and a new call is held meanwhile", async () => {
    const driver = await recorded(original);
    const [first, second] = [gate(), gate()];
    const replay = driver.start(async (ctx) => {
      void ctx.tool("new");
      await first.opened;
      await ctx.tool("a", 1);
      await second.opened;
      return ctx.tool("last", null);
    });
    for (const { open } of [first, second]) {
      await driver.wait(grace.waits - 1);
      expect(replay.batches).toEqual([]);
      open();
    }
    await replay.rest();
    expect(names(driver)).toEqual(["a", "last", "new"]);
    driver.finishNamed("last", { output: "done" });
    expect(await replay.result).toBe("done");
  });

  test("an agent that has caught up may wait as long as it likes", async () => {
    const driver = await recorded(original);
    const { open, opened } = gate();
    const replay = driver.start((ctx) => Promise.resolve(original(ctx)).then(() => opened), { script: false });
    driver.finishNamed("last");
    await driver.wait(strandedWaits * 2);
    open();
    await expect(replay.result).resolves.toBeUndefined();
  });

  test("new code reuses unchanged calls in any order, runs the rest, and replays in its turn", async () => {
    const driver = await recorded(async (ctx) => {
      for (const name of ["dropped", "a", "b", "last"]) await ctx.tool(name, name);
    });
    driver.finishNamed("last");
    driver.takeLatest();
    const output = await driver.run(
      async (ctx) => {
        ctx.log("new line");
        return [await ctx.tool("b", "b"), await ctx.tool("new", 1), await ctx.tool("a", "a"), await ctx.tool("new", 2)];
      },
      { restart: true },
    );
    expect(output).toEqual(["b", 1, "a", 2]);
    expect(names(driver)).toEqual(["dropped", "a", "b", "last", "new", "new"]);
    expect(driver.remarks()).toMatchObject([{ message: "new line" }]);
  });
});

test("remarks and spending that follow results which came while the function was away are not lost", async () => {
  const body: Body = (ctx) =>
    ctx.pipeline(["a", "b"], async (name) => {
      await ctx.tool(name);
      ctx.log(`after ${name}`);
      ctx.budget.spend(5);
    });
  const driver = createDriver();
  const first = driver.start(body);
  await first.rest();
  first.abort();
  driver.finishNamed("a");
  driver.finishNamed("b");
  await driver.start(body).result;
  expect(driver.remarks().flatMap((remark) => ("message" in remark ? remark.message : []))).toEqual([
    "after a",
    "after b",
  ]);
  expect(driver.spent().tokens).toBe(10);
});

test("a branch that waits for something real reads the same time, budget and chance, whatever its sibling has had", async () => {
  const read = async (siblingFirst: boolean) => {
    const driver = createDriver({ tokens: 100 });
    const { open, opened } = gate();
    const execution = driver.start((ctx) =>
      ctx.parallel([
        () => opened.then(() => [ctx.now(), ctx.budget.remaining, ctx.random(), ctx.uuid()]),
        () => ctx.tool("a").then(() => [ctx.random(), ctx.uuid()]),
      ]),
    );
    await execution.rest();
    if (!siblingFirst) open();
    driver.finishNamed("a", { usage: { tokens: 7, usd: 0 } });
    await driver.wait(0);
    open();
    return execution.result;
  };
  expect(await read(true)).toEqual(await read(false));
});

test("the code of a step can be asked for before replay reaches it, and is refused if it never will", async () => {
  const body: Body = (ctx) => ctx.tool("a").then(() => ctx.step("last", () => 42));
  const driver = await recorded(body);
  const replay = driver.start(body);
  const [code, never] = [replay.inline(driver.pending()[0].key), replay.inline("other")];
  expect((await code)({} as never)).toBe(42);
  replay.abort();
  await expect(never).rejects.toMatchObject({ code: "cancelled" });
});

import fc from "fast-check";
import { expect, test } from "vitest";
import type { AgentContext } from "../../../src/sdk/plugin.ts";
import { type Answer, type Body, type Call, createDriver } from "./driver.ts";

const leaves = ["same", "chained", "fail", "step", "log", "spend", "read"] as const;
const groups = ["sequence", "all", "race", "parallel", "pipeline", "background"] as const;
type Program = (typeof leaves)[number] | { group: (typeof groups)[number]; parts: Program[] };

const { program } = fc.letrec<{ program: Program; part: Program }>((tie) => ({
  program: fc.record({
    group: fc.constantFrom(...groups),
    parts: fc.array(tie("part"), { minLength: 2, maxLength: 3 }),
  }),
  part: fc.oneof({ maxDepth: 3 }, fc.constantFrom(...leaves), tie("program")),
}));

/** Inputs depend on a trace that all branches share, so any change of order makes a replay diverge. */
function scriptOf(root: Program): Body {
  return async (ctx: AgentContext) => {
    const trace: unknown[] = [];
    const effects = {
      same: () => ctx.tool("same"),
      chained: () => ctx.tool("chained", [trace.length, trace.at(-1) ?? null]),
      fail: () => ctx.tool("fail"),
      step: () => ctx.step("step", () => "stepped"),
      log: () => ctx.log(`at ${trace.length}`),
      spend: () => ctx.budget.spend(3),
      read: () => [ctx.now(), ctx.random(), ctx.uuid(), ctx.budget.remaining.tokens],
    };
    const run = async (part: Program): Promise<unknown> => {
      if (typeof part === "string") return trace.push((await effects[part]()) ?? null);
      const { group, parts } = part;
      if (group === "parallel") return ctx.parallel(parts.map((each) => () => run(each)));
      if (group === "pipeline")
        return ctx.pipeline(
          parts,
          (_, item) => run(item),
          () => run("chained"),
        );
      if (group === "background") return void Promise.allSettled(parts.map(run));
      if (group === "all") return Promise.allSettled(parts.map(run));
      if (group === "race") return Promise.race(parts.map(run)).catch(() => null);
      for (const each of parts) await run(each).catch(() => trace.push("caught"));
      return null;
    };
    await run(root);
    await run("chained");
    return [...trace];
  };
}

const answer = ({ call, key }: Call): Answer =>
  call.name === "fail"
    ? { fault: { code: "boom", message: "no luck" } }
    : { output: key, usage: { tokens: 1, usd: 0 } };

test("a script that restarts after every result does just what one that never stops does", async () => {
  const property = fc.asyncProperty(program, fc.array(fc.nat(), { minLength: 8 }), async (root, choices) => {
    const observe = async (restart: boolean) => {
      const driver = createDriver({ tokens: 1000 });
      const pick = (count: number) => choices[driver.deliveries.length % choices.length] % count;
      const output = await driver.run(scriptOf(root), { answer, pick, restart });
      return { output, calls: driver.calls(), remarks: driver.remarks(), deliveries: driver.deliveries };
    };
    expect(await observe(true)).toEqual(await observe(false));
  });
  await fc.assert(property, { seed: 5, numRuns: 150 });
}, 30_000);

test("results that pile up while a script is away give what they would have given live", async () => {
  const property = fc.asyncProperty(program, fc.array(fc.nat(), { minLength: 8 }), async (root, choices) => {
    const observe = async (restart: boolean) => {
      const driver = createDriver({ tokens: 1000 });
      let execution = driver.start(scriptOf(root));
      for (await execution.rest(); !execution.ended(); await execution.rest()) {
        if (restart) execution.abort();
        const choice = choices[driver.deliveries.length % choices.length];
        const open = choice % 2 ? driver.pending() : driver.pending().toReversed();
        for (const call of open.slice(0, 1 + (choice % 5))) driver.finish(call, answer(call));
        if (restart) execution = driver.start(scriptOf(root));
      }
      return { output: await execution.result, calls: driver.calls(), remarks: driver.remarks() };
    };
    expect(await observe(true)).toEqual(await observe(false));
  });
  await fc.assert(property, { seed: 6, numRuns: 150 });
}, 30_000);

// Compiled by types.test.ts, and never run.
import { definePlugin, defineScript, graph } from "regraft";
import { z } from "zod";

type Same<A, B> = (<T>(value: T) => T extends A ? 1 : 2) extends <T>(value: T) => T extends B ? 1 : 2 ? true : false;
/** Takes a value only if it has exactly this type, so `any` does not pass. */
declare function is<Expected>(): <Actual>(
  value: Actual,
  ...wrong: Same<Expected, Actual> extends true ? [] : [never]
) => void;

const review = {
  type: "object",
  properties: {
    verdict: { enum: ["pass", "fail"] },
    lines: { type: "array", items: { type: "integer" } },
    depth: { type: "number", default: 1 },
    extra: {},
  },
  required: ["verdict"],
} as const;

definePlugin({
  name: "typed",
  tools: {
    text: { input: { type: "string" }, run: (input) => is<string>()(input) },
    zod: { input: z.object({ n: z.string().transform(Number) }), run: (input) => is<{ n: number }>()(input) },
    json: {
      input: review,
      run: (input) =>
        is<{ verdict: "pass" | "fail"; depth: number; lines?: readonly number[]; extra?: unknown }>()(input),
    },
    open: { run: (input) => is<unknown>()(input) },
    // @ts-expect-error A plain tool has no durable calls.
    plain: { run: (_input, ctx) => ctx.sleep(1) },
    durable: { durable: true, run: (_input, ctx) => ctx.sleep(1) },
  },
  agents: { counter: { input: z.array(z.string()), run: (input) => is<string[]>()(input) } },
});

defineScript({
  input: z.object({ files: z.array(z.string()) }),
  async run(args, ctx) {
    is<{ files: string[] }>()(args);
    is<string>()((await ctx.agent("p")).output);
    is<{ score: number }>()((await ctx.agent("p", { schema: z.object({ score: z.number() }) })).data);
    is<number | undefined>()((await ctx.agent("p", { schema: review })).data.depth);
    is<readonly boolean[]>()((await ctx.agent("p", { schema: { type: "array", items: { type: "boolean" } } })).data);
    is<"yes" | "no">()(await ctx.question("q", ["yes", "no"]));
    is<[number | null, string | null]>()(
      await ctx.parallel([() => ctx.step("n", Date.now), () => ctx.tool<string>("t")]),
    );
    is<(boolean | null)[]>()(
      await ctx.pipeline(
        args.files,
        async (file) => file.length,
        (length) => length > 1,
      ),
    );
    // @ts-expect-error The option is misspelt.
    await ctx.tool("t", null, { interupt: {} });
    // @ts-expect-error A script has no direct effects.
    await ctx.spawn(["ls"]);
  },
});

graph<{ words: number }>("typed").func("count", (state) => {
  is<number>()(state.get("words"));
  // @ts-expect-error The value has another type.
  state.set("words", "many");
});

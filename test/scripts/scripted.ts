import { rig } from "../kernel/rig.ts";

/** Stand-ins for a model and the agents that use one. */
export const agents = {
  name: "agents",
  tools: {
    /** Reserves `most`, and reports `uses` unless that is absent. */
    meter: {
      description: "Spends",
      input: { type: "object" },
      async run({ uses, fails, ...reservation }, ctx) {
        const granted = await ctx.reserve(reservation);
        if (uses) ctx.usage(uses);
        if (fails) throw new Error("the provider hung up");
        return granted;
      },
    },
  },
  agents: {
    llm: {
      async run(prompt, ctx) {
        await ctx.tool("meter", { most: { tokens: 10 }, uses: { tokens: 7 } });
        return ctx.tool("probe", { name: prompt, value: `re: ${prompt}` });
      },
    },
    says: { run: (prompt) => prompt },
    settings: { run: (_prompt, ctx) => ctx.config },
    refuses: { run: () => Promise.reject(new Error("no")) },
  },
};

export const script = (run, fields = {}) => ({ name: "w", ...fields, run: (args, ctx) => run(ctx, args) });

/** A rig whose workflow `w` is a script. */
export const scripted = (run, { others = [], plugins = [], fields = {}, ...options }: any = {}) =>
  rig([script(run, fields), ...others], { ...options, plugins: [agents, ...plugins] });

export const remarks = async (r, id, types) =>
  (await r.history(id, types)).map(({ type, payload }) => `${type} ${payload.value.message}`);

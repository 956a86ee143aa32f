import { type AgentContext, definePlugin } from "regraft";

export default definePlugin({
  name: "signal",
  tools: {
    signal: {
      description: "Waits for a named signal to be sent to the run, and returns its data.",
      durable: true,
      input: {
        description: "The signal's name, alone or as { name }.",
        type: ["string", "object"],
        minLength: 1,
        properties: { name: { type: "string", minLength: 1 } },
        required: ["name"],
        additionalProperties: false,
      },
      run: (input: string | { name: string }, ctx: AgentContext) =>
        ctx.waitFor(typeof input === "string" ? input : input.name),
    },
  },
});

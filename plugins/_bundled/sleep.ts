import { type AgentContext, definePlugin, type Json, parseDuration } from "regraft";
import { refusal } from "./_failure.ts";

function durationIn(input: Json): string {
  const given = typeof input === "object" && input !== null && "duration" in input ? input.duration : input;
  if (typeof given === "string" && parseDuration(given) !== undefined) return given;
  const text = JSON.stringify(given);
  const bare = /^"?(\d+(?:\.\d+)?)"?$/.exec(text)?.[1];
  const fix = bare === undefined ? 'write one such as "500ms", "1m30s" or "2d"' : `add a unit, as in "${bare}s"`;
  throw refusal("invalid_input", `${text} is not a duration; ${fix}`);
}

export default definePlugin({
  name: "sleep",
  tools: {
    sleep: {
      description: "Waits for a duration, across restarts and without holding a slot.",
      durable: true,
      // It names no types, so that a bare number gets as far as the message that shows the fix.
      input: {
        description: 'A duration such as "1m30s", alone or as { duration }.',
        properties: { duration: { description: 'Such as "1m30s". The units are ms, s, m, h and d.' } },
        required: ["duration"],
        additionalProperties: false,
      },
      run: (input: Json, ctx: AgentContext) => ctx.sleep(durationIn(input)),
    },
  },
});

import { type AgentContext, definePlugin, type Json } from "regraft";
import { failure } from "./_failure.ts";
import { createReader } from "./_llm/answer.ts";
import { contentOf, instructionsOf } from "./_llm/prompt.ts";
import { readSettings } from "./_llm/settings.ts";
import { createToolbox, type ToolCall } from "./_llm/tools.ts";

interface Reply {
  readonly text: string;
  readonly tool_calls: readonly ToolCall[];
  readonly message: Json;
}

const mostRepairs = 2;

async function run(input: Json, ctx: AgentContext): Promise<Json> {
  const settings = readSettings(ctx.config);
  const { maxSteps, schema, retry } = settings;
  const read = createReader(schema);
  const messages: Json[] = [{ role: "user", content: contentOf(input) }];
  const toolbox = createToolbox(settings.hasTools ? await ctx.tools() : [], settings, ctx);
  const system = instructionsOf(settings.system, ctx.lessons);
  const tools = toolbox.offered;
  const request = { ...settings.request, ...(system && { system }), ...(tools.length > 0 && { tools }), schema };

  for (let step = 1, repairs = 0; ; step++) {
    const { text, tool_calls: calls, message } = await ctx.tool<Reply>("model", { ...request, messages }, { retry });
    if (calls.length === 0) {
      const answer = read(text);
      if (answer.problem === undefined) return answer.value;
      if (++repairs > mostRepairs || step === maxSteps)
        throw failure("invalid_output", `the model's answer does not fit its schema: ${answer.problem}`, {
          output: text,
        });
      const content = `That answer does not fit the schema: ${answer.problem}\nGive it again, as JSON alone.`;
      messages.push(message, { role: "user", content });
    } else if (step === maxSteps) {
      const wanted = [...new Set(calls.map(({ name }) => name))].join(", ");
      const advice = "raise max_steps, or give it a smaller task";
      throw failure("max_steps", `the model still wanted to call ${wanted} after ${step} turns (max_steps); ${advice}`);
    } else {
      messages.push(message, ...(await toolbox.answer(calls)));
    }
  }
}

export default definePlugin({
  name: "llm",
  agents: { llm: { description: "Asks a model, and makes its tool calls until it has an answer.", run } },
});

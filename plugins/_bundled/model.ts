import { definePlugin, type ModelSettings, type ToolContext } from "regraft";
import { admit } from "./_model/admission.ts";
import { checkFinish, finishOf, outputOf } from "./_model/answer.ts";
import { inputSchema, type ModelInput } from "./_model/input.ts";
import { formatOf, readPrompt } from "./_model/prompt.ts";
import { connect } from "./_model/protocols.ts";
import { createProviders } from "./_model/providers.ts";
import { ask } from "./_model/request.ts";
import { costOf, findTariff, reservationFor } from "./_model/spending.ts";
import { offerTools } from "./_model/tools.ts";
import { mostInputTokens } from "./_model/worst-case.ts";

let providers = createProviders({});

async function run(given: string | ModelInput, ctx: ToolContext): Promise<unknown> {
  const input = typeof given === "string" ? { prompt: given } : given;
  const target = providers.resolve(input, ctx.config);
  const tools = offerTools(input.tools ?? []);
  const prompt = await readPrompt(input, tools, ctx);
  const [client, tariff] = await Promise.all([connect(target, ctx), findTariff(target)]);
  const format = formatOf(input, target.provider);
  const request = { target, client, prompt, tools, format, temperature: input.temperature };
  const inputTokens = mostInputTokens(request, tariff);
  const wanted = input.max_output_tokens ?? target.provider.maxOutputTokens;

  return admit(target.provider, reservationFor(inputTokens, wanted, tariff), ctx, async (granted) => {
    const cap = granted.tokens - inputTokens;
    const reply = await ask({ ...request, cap }, ctx);
    const cost = costOf(finishOf(reply, target).usage, tariff);
    if (cost) ctx.usage({ tokens: cost.tokens, usd: cost.usd });
    else ctx.log(`${target.label} did not say what it used, so the call is charged its worst case`, "warn");
    checkFinish(reply, target, { cap, wanted });
    return outputOf(reply, target, tools, cost ?? { ...granted, estimated: true });
  });
}

export default definePlugin({
  name: "model",
  setup(settings: ModelSettings) {
    providers = createProviders(settings);
  },
  tools: {
    model: {
      description: "Makes one call to a language model, and returns its text and the tool calls that it asks for.",
      input: inputSchema,
      run,
    },
  },
});

import type { LanguageModelV3 } from "@ai-sdk/provider";
import { keyVariables, type ToolContext } from "regraft";
import { codeOf, refusal } from "../_failure.ts";
import { fetchOnLine } from "./line.ts";
import type { Provider, Target } from "./providers.ts";

/** Making a client builds its schemas, which take about 280 KiB. Model names may come from input, hence the bound. */
const clients = new Map<string, Promise<LanguageModelV3>>();
const mostClients = 100;

/** Empty for a provider with no key. Left undefined, the SDK would take the vendor's key from the environment. */
async function keyOf({ name, secrets }: Provider, ctx: ToolContext): Promise<string> {
  for (const secret of secrets) {
    try {
      return (await ctx.secret(secret)).trim();
    } catch (error) {
      if (codeOf(error) === "invalid_request" && error instanceof Error) throw refusal("model_auth", error.message);
      if (codeOf(error) !== "unknown_secret") throw error;
    }
  }
  const [usual] = secrets;
  if (usual === undefined) return "";
  const variable = keyVariables.includes(usual) ? usual : `REGRAFT_SECRET_${usual}`;
  const advice = `run "regraft secrets set ${usual}", or start Regraft with ${variable} set`;
  throw refusal("model_auth", `provider "${name}" has no key; ${advice}`);
}

async function createClient({ provider, id }: Target, apiKey: string): Promise<LanguageModelV3> {
  const settings = { baseURL: provider.baseUrl, apiKey, fetch: fetchOnLine };
  switch (provider.type) {
    case "openai":
      return (await import("@ai-sdk/openai")).createOpenAI(settings).responses(id);
    case "anthropic":
      return (await import("@ai-sdk/anthropic")).createAnthropic(settings).messages(id);
    case "google":
      return (await import("@ai-sdk/google")).createGoogleGenerativeAI(settings).chat(id);
    case "openai-compatible": {
      const { createOpenAICompatible } = await import("@ai-sdk/openai-compatible");
      const features = { includeUsage: true, supportsStructuredOutputs: true };
      // The client files a thought signature under its own name, and sends back only those under this one.
      return createOpenAICompatible({ ...settings, name: "google", ...features }).chatModel(id);
    }
  }
}

/** The AI SDK's client for a model. The key is read for each call, so that it is masked there and a new one takes effect. */
export async function connect(target: Target, ctx: ToolContext): Promise<LanguageModelV3> {
  const apiKey = await keyOf(target.provider, ctx);
  const name = JSON.stringify([target.label, target.provider.type, target.provider.baseUrl, apiKey]);
  const client = clients.get(name) ?? createClient(target, apiKey);
  if (clients.size >= mostClients) clients.clear();
  clients.set(name, client);
  return client;
}

import type { LanguageModel } from "ai";
import type { ToolContext } from "regraft";
import { codeOf, refusal } from "../_failure.ts";
import type { Provider, Target } from "./providers.ts";

/** Makes the AI SDK's model. It is never a string, which the SDK would send to its own gateway. */
export type Client = (fetch: typeof globalThis.fetch) => Extract<LanguageModel, { specificationVersion: "v3" }>;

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
  const advice = `run "regraft secrets set ${usual}", or start Regraft with REGRAFT_SECRET_${usual} set`;
  throw refusal("model_auth", `provider "${name}" has no key; ${advice}`);
}

export async function connect({ provider, id }: Target, ctx: ToolContext): Promise<Client> {
  const settings = { baseURL: provider.baseUrl, apiKey: await keyOf(provider, ctx) };
  switch (provider.type) {
    case "openai": {
      const { createOpenAI } = await import("@ai-sdk/openai");
      return (fetch) => createOpenAI({ ...settings, fetch }).responses(id);
    }
    case "anthropic": {
      const { createAnthropic } = await import("@ai-sdk/anthropic");
      return (fetch) => createAnthropic({ ...settings, fetch }).messages(id);
    }
    case "google": {
      const { createGoogleGenerativeAI } = await import("@ai-sdk/google");
      return (fetch) => createGoogleGenerativeAI({ ...settings, fetch }).chat(id);
    }
    case "openai-compatible": {
      const { createOpenAICompatible } = await import("@ai-sdk/openai-compatible");
      return (fetch) =>
        createOpenAICompatible({ ...settings, fetch, name: "compatible", includeUsage: true }).chatModel(id);
    }
  }
}

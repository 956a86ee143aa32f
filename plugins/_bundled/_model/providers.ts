import { type JsonObject, type ModelPrice, type ModelSettings, parseDuration, type ProviderSettings } from "regraft";
import { refusal } from "../_failure.ts";
import type { ModelInput } from "./input.ts";
import { Places } from "./places.ts";

export interface Provider {
  readonly name: string;
  readonly type: ProviderSettings["type"];
  readonly baseUrl: string;
  /** The names that its key may have as a secret, the usual one first. With none, no key is sent. */
  readonly secrets: readonly string[];
  readonly places: Places;
  readonly maxOutputTokens: number;
  readonly structuredOutput: boolean;
  /** Milliseconds. */
  readonly stallTimeout: number;
}

export interface Target {
  readonly provider: Provider;
  /** The provider's own name for the model. */
  readonly id: string;
  /** `provider/id`. */
  readonly label: string;
  /** From `prices`. */
  readonly price: ModelPrice | undefined;
}

export interface Providers {
  /** The model that a call asks for, in its input or else in its step's `config`. */
  resolve(input: ModelInput, config: JsonObject): Target;
}

const vendors = {
  openai: { url: "https://api.openai.com/v1", urlVariable: "OPENAI_BASE_URL", keys: ["OPENAI_API_KEY"] },
  anthropic: { url: "https://api.anthropic.com/v1", urlVariable: "ANTHROPIC_BASE_URL", keys: ["ANTHROPIC_API_KEY"] },
  google: {
    url: "https://generativelanguage.googleapis.com/v1beta",
    urlVariable: "GOOGLE_GEMINI_BASE_URL",
    keys: ["GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY", "GOOGLE_API_KEY"],
  },
};

/** A bare origin gets the protocol's usual path, since the vendors' own clients take it in that form. */
function withPath(url: string, type: Provider["type"]): string {
  const isBare = URL.canParse(url) && new URL(url).pathname === "/";
  return isBare ? new URL(type === "google" ? "/v1beta" : "/v1", url).href : url;
}

function providerOf(name: string, settings: ProviderSettings): Provider {
  const { type, base_url: ownUrl, secret } = settings;
  // A vendor's usual key goes only to its usual address.
  const vendor = type === "openai-compatible" || ownUrl !== undefined ? undefined : vendors[type];
  const url = vendor ? process.env[vendor.urlVariable]?.trim() || vendor.url : (ownUrl ?? "");
  return {
    name,
    type,
    baseUrl: withPath(url, type),
    secrets: secret === undefined ? (vendor?.keys ?? []) : [secret],
    places: new Places(settings.concurrency ?? 32),
    maxOutputTokens: settings.max_output_tokens ?? 8192,
    structuredOutput: settings.structured_output ?? false,
    stallTimeout: parseDuration(settings.stall_timeout ?? "") ?? 300_000,
  };
}

function setting(config: JsonObject, key: string): string | undefined {
  const value = config[key] ?? undefined;
  if (value === undefined || typeof value === "string") return value || undefined;
  throw refusal("invalid_input", `config.${key} must be text`);
}

function split(model: string): { provider?: string; id: string } {
  const slash = model.indexOf("/");
  return slash < 0 ? { id: model } : { provider: model.slice(0, slash), id: model.slice(slash + 1) };
}

export function createProviders(settings: ModelSettings): Providers {
  const declared = {
    openai: { type: "openai" },
    anthropic: { type: "anthropic" },
    google: { type: "google" },
    ...settings.providers,
  } as const;
  const all = new Map(Object.entries(declared).map(([name, each]) => [name, providerOf(name, each)]));
  const prices = new Map(Object.entries(settings.prices ?? {}));
  const fallback = split(settings.default_model ?? "");
  const known = `the providers are ${[...all.keys()].join(", ")}`;

  function choose(model: string | undefined, provider: string | undefined): { provider: string; id: string } {
    const named = model === undefined ? fallback : provider === undefined ? split(model) : { provider, id: model };
    if (named.id === "" || (provider !== undefined && named.provider !== provider)) {
      const advice = "give model, such as anthropic/claude-sonnet-4-5, or set default_model in regraft.yaml";
      throw refusal("unknown_model", `no model${provider ? ` of "${provider}"` : ""} is named; ${advice}`);
    }
    const chosen = named.provider ?? fallback.provider;
    if (chosen !== undefined) return { provider: chosen, id: named.id };
    throw refusal("unknown_model", `"${named.id}" names no provider; write it as PROVIDER/${named.id}, where ${known}`);
  }

  return {
    resolve(input, config) {
      const asked = choose(input.model ?? setting(config, "model"), input.provider ?? setting(config, "provider"));
      const provider = all.get(asked.provider);
      if (!provider) {
        const advice = "declare it under providers in regraft.yaml";
        throw refusal("unknown_model", `there is no provider "${asked.provider}"; ${advice}. Now ${known}`);
      }
      const label = `${provider.name}/${asked.id}`;
      return { provider, id: asked.id, label, price: prices.get(label) };
    },
  };
}

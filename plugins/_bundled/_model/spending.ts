import type { LanguageModelV3Usage } from "@ai-sdk/provider";
import type { PriceOptions } from "@pydantic/genai-prices";
import type { ModelPrice, Reservation, Usage } from "regraft";
import type { Target } from "./providers.ts";

/** Cached and written tokens are parts of `input_tokens`, and reasoning is a part of `output_tokens`. */
type Counts = {
  readonly input_tokens: number;
  readonly output_tokens: number;
  readonly cache_read_tokens?: number;
  readonly cache_write_tokens?: number;
  readonly output_reasoning_tokens?: number;
};

export interface Tariff {
  readonly known: boolean;
  readonly contextWindow: number | undefined;
  /** Rounded up to a billionth, the unit of budgets. It is 0 if the price is not known. */
  dollars(counts: Counts): number;
}

export interface Cost extends Usage {
  readonly input_tokens: number;
  readonly output_tokens: number;
  readonly cached_tokens: number;
  readonly reasoning_tokens: number;
}

/** OpenAI takes no lower cap. */
const leastOutput = 16;

function ownPrices(id: string, { input, output, cache_read, cache_write }: ModelPrice): PriceOptions {
  const prices = {
    input_mtok: input,
    output_mtok: output,
    cache_read_mtok: cache_read ?? input,
    cache_write_mtok: cache_write ?? input,
  };
  return { provider: { id: "own", name: "own", api_pattern: "", models: [{ id, match: { contains: "" }, prices }] } };
}

/** From `prices`, or else from the data that is installed with the package. It holds for the whole of one call. */
export async function findTariff({ provider, id, price }: Target): Promise<Tariff> {
  const { calcPrice, findProvider } = await import("@pydantic/genai-prices");
  // A compatible server is known only by its address: a model's name says nothing of what its host charges.
  const vendor = provider.type === "openai-compatible" ? undefined : provider.type;
  const providerId = findProvider({ providerApiUrl: provider.baseUrl })?.id ?? vendor;
  const listed = providerId === undefined ? null : calcPrice({}, id, { providerId });
  const source = price ? ownPrices(id, price) : listed && { provider: listed.provider };
  const timestamp = new Date();
  return {
    known: source !== null,
    contextWindow: listed?.model.context_window,
    dollars(counts) {
      const exact = (source && calcPrice(counts, id, { ...source, timestamp })?.total_price) ?? 0;
      return Math.max(0, Math.ceil(exact * 1e9 - 1e-3)) / 1e9;
    },
  };
}

/** Dollars rise in step with the output, so whatever the engine grants between the two pays for its own tokens. */
export function reservationFor(input: number, output: number, tariff: Tariff): Reservation {
  const worst = (cap: number): Usage => {
    const counts = { input_tokens: input, output_tokens: cap };
    const ways = [counts, { ...counts, cache_write_tokens: input }, { ...counts, output_reasoning_tokens: cap }];
    return { tokens: input + cap, usd: Math.max(...ways.map((way) => tariff.dollars(way))) };
  };
  return { most: worst(output), least: worst(Math.min(output, leastOutput)), unpriced: !tariff.known };
}

/** Undefined if the provider did not say. No real prompt has 0 tokens. */
export function costOf({ inputTokens, outputTokens, raw }: LanguageModelV3Usage, tariff: Tariff): Cost | undefined {
  const input = inputTokens.total ?? 0;
  if (input <= 0 || outputTokens.total === undefined) return undefined;
  // Some compatible servers count reasoning only in the total.
  const output = Math.max(0, outputTokens.total, (Number(raw?.["total_tokens"]) || 0) - input);
  const within = (part: number | undefined, whole: number): number => Math.max(0, Math.min(part ?? 0, whole));
  const cached = within(inputTokens.cacheRead, input);
  const reasoning = within(outputTokens.reasoning, output);
  const counts = { input_tokens: input, output_tokens: output };
  const usd = tariff.dollars({
    ...counts,
    cache_read_tokens: cached,
    cache_write_tokens: within(inputTokens.cacheWrite, input - cached),
    output_reasoning_tokens: reasoning,
  });
  return { tokens: input + output, usd, ...counts, cached_tokens: cached, reasoning_tokens: reasoning };
}

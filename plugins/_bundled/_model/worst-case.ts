import type { Prompt } from "./prompt.ts";
import type { Request } from "./request.ts";
import type { Tariff } from "./spending.ts";

// What a provider adds around the text: a chat template, each message's markers, and its instructions on tools.
const perRequest = 128;
const perPart = 16;
const forTools = 1024;
/** Providers scale an image down to a bounded number of tiles. `gpt-4o-mini` counts up to 48,169 tokens for those. */
const perImage = (id: string): number => (id.includes("4o-mini") ? 50_000 : 20_000);
const largestWindow = 1_048_576;

/** A token stands for at least one byte, of the text as it is or as a tokenizer normalises it. */
function tokensIn(text: string): number {
  const bytes = Buffer.byteLength(text);
  return bytes === text.length ? bytes : Math.max(bytes, Buffer.byteLength(text.normalize("NFKC")));
}

type Part = Exclude<Prompt[number]["content"], string>[number];

/** An upper bound on what a provider can count as input. It needs no tokenizer, and is about four times too high for prose. */
export function mostInputTokens({ target, prompt, tools, format }: Omit<Request, "cap">, tariff: Tariff): number {
  let tokens = perRequest;
  if (tools.size > 0) tokens += forTools + tokensIn(JSON.stringify([...tools]));
  if (format) tokens += forTools + tokensIn(JSON.stringify(format));
  for (const { content } of prompt) {
    const parts: readonly Part[] = typeof content === "string" ? [{ type: "text", text: content }] : content;
    for (const part of parts) {
      tokens += perPart;
      if (part.type === "text") tokens += tokensIn(part.text);
      else if (part.type !== "file") tokens += tokensIn(JSON.stringify(part));
      else if (part.mediaType.startsWith("image/")) tokens += perImage(target.id);
      // The size of a compressed document says nothing of its tokens, but the provider refuses more than its window.
      else return tariff.contextWindow ?? largestWindow;
    }
  }
  return tokens;
}

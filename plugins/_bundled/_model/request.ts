import type { LanguageModelV3, LanguageModelV3CallOptions } from "@ai-sdk/provider";
import type { JsonObject, ToolContext } from "regraft";
import { tooLarge } from "../_content.ts";
import { diagnose } from "./faults.ts";
import { Line } from "./line.ts";
import type { Prompt } from "./prompt.ts";
import type { Target } from "./providers.ts";
import { Reply } from "./reply.ts";
import type { OfferedTools } from "./tools.ts";

export interface Request {
  readonly target: Target;
  readonly client: LanguageModelV3;
  readonly prompt: Prompt;
  readonly tools: OfferedTools;
  /** The schema for the provider's own JSON mode. */
  readonly format: JsonObject | undefined;
  /** The most tokens of output. */
  readonly cap: number;
  readonly temperature: number | undefined;
}

function optionsOf({ target, prompt, tools, format, cap, temperature }: Request): LanguageModelV3CallOptions {
  // OpenAI's strict mode would make every optional field of a schema a required one.
  const loose = target.provider.type === "openai" && { strict: false };
  const offered = Array.from(tools, ([name, { description, schema }]) => {
    return { type: "function", name, description, inputSchema: schema, ...loose } as const;
  });
  return {
    prompt,
    maxOutputTokens: cap,
    ...(offered.length > 0 && { tools: offered }),
    ...(temperature !== undefined && { temperature }),
    ...(format && { responseFormat: { type: "json", schema: format } }),
    // The journal keeps the conversation, so no turn depends on what a provider has stored.
    providerOptions: {
      openai: { store: false, strictJsonSchema: false },
      openaiCompatible: { strictJsonSchema: false },
    },
  };
}

/**
 * Makes one request and reads its answer to the end. A failure that cost nothing is settled here.
 *
 * It calls the AI SDK's provider directly, which retries nothing, downloads nothing and knows no gateway. The SDK's
 * `streamText` on top took 300 MiB more for 1,000 open calls on Node 20.
 */
export async function ask(request: Request, ctx: ToolContext): Promise<Reply> {
  const { target, client } = request;
  const line = new Line(target, ctx.signal);
  const reply = new Reply();
  try {
    const { stream } = await client.doStream({ ...optionsOf(request), abortSignal: line.signal });
    for await (const part of stream) {
      if (part.type === "error") throw part.error;
      if (part.type === "text-delta") ctx.stream(part.delta);
      if (part.type === "stream-start")
        for (const note of part.warnings) ctx.log(Object.values(note).join(": "), "warn");
      reply.add(part);
      if (reply.size > ctx.limits.valueBytes)
        line.drop(tooLarge(`the answer of ${target.label}`, ctx.limits.valueBytes));
      line.signal.throwIfAborted();
    }
    return reply;
  } catch (thrown) {
    line.signal.throwIfAborted();
    const { error, free } = diagnose(thrown, target, { sent: line.used, heard: reply.size > 0 });
    if (free) ctx.usage({});
    line.drop(error);
    throw error;
  } finally {
    line.close();
  }
}

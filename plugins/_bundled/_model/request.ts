import type { AssistantModelMessage, LanguageModelMiddleware, StepResult, ToolSet } from "ai";
import type { ToolContext } from "regraft";
import { tooLarge } from "../_content.ts";
import { diagnose } from "./faults.ts";
import { type Line, openLine } from "./line.ts";
import type { Prompt } from "./prompt.ts";
import type { Client } from "./protocols.ts";
import type { Target } from "./providers.ts";
import type { OfferedTools } from "./tools.ts";

export interface Request {
  readonly target: Target;
  readonly client: Client;
  readonly prompt: Prompt;
  readonly tools: OfferedTools;
  /** The most tokens of output. */
  readonly cap: number;
  readonly temperature: number | undefined;
}

export type Reply = Pick<StepResult<ToolSet>, "text" | "toolCalls" | "finishReason" | "rawFinishReason" | "usage"> & {
  readonly message: AssistantModelMessage;
};

type Sdk = typeof import("ai");

/** The SDK would print its warnings on standard output. They belong in the attempt's log. */
function logWarnings(ctx: ToolContext): LanguageModelMiddleware {
  return {
    specificationVersion: "v3",
    async wrapStream({ doStream }) {
      const result = await doStream();
      const stream = result.stream.pipeThrough(
        new TransformStream({
          transform(part, next) {
            if (part.type !== "stream-start") return next.enqueue(part);
            for (const warning of part.warnings) ctx.log(Object.values(warning).join(": "), "warn");
            return next.enqueue({ ...part, warnings: [] });
          },
        }),
      );
      return { ...result, stream };
    },
  };
}

function start(sdk: Sdk, request: Request, line: Line, ctx: ToolContext): ReturnType<typeof sdk.streamText<ToolSet>> {
  const { target, client, prompt, cap, temperature } = request;
  // OpenAI's strict mode would make every optional field of a tool a required one.
  const loose = target.provider.type === "openai" && { strict: false };
  const tools = Array.from(request.tools, ([name, { description, schema }]) => {
    return [name, { description, inputSchema: sdk.jsonSchema(schema), ...loose }] as const;
  });
  return sdk.streamText<ToolSet>({
    model: sdk.wrapLanguageModel({ model: client(line.fetch), middleware: logWarnings(ctx) }),
    ...(prompt.system && { system: prompt.system }),
    messages: prompt.messages,
    tools: Object.fromEntries(tools),
    maxOutputTokens: cap,
    ...(temperature !== undefined && { temperature }),
    // The journal keeps the conversation, so no turn depends on what a provider has stored.
    providerOptions: { openai: { store: false } },
    maxRetries: 0,
    abortSignal: line.signal,
    async experimental_download(wanted) {
      if (wanted.length > 0) throw new Error("a message refers to a URL, and nothing is downloaded");
      return [];
    },
    // Errors come as parts of the stream. Without this they are printed too.
    onError() {},
  });
}

/** Makes one request and reads its answer to the end. A failure that cost nothing is settled here. */
export async function ask(request: Request, ctx: ToolContext): Promise<Reply> {
  const sdk = await import("ai");
  const { target } = request;
  const line = openLine(target, ctx);
  let heard = 0;
  try {
    const result = start(sdk, request, line, ctx);
    for await (const part of result.fullStream) {
      if (part.type === "error") throw part.error;
      if (part.type === "text-delta") ctx.stream(part.text);
      if (part.type === "text-delta" || part.type === "reasoning-delta") heard += part.text.length;
      if (part.type === "tool-input-delta") heard += part.delta.length;
      if (heard > ctx.limits.valueBytes) break;
    }
    line.signal.throwIfAborted();
    const [step] = heard > ctx.limits.valueBytes ? [] : await result.steps;
    if (step) {
      const { text, toolCalls, finishReason, rawFinishReason, usage, response } = step;
      const message = response.messages.find((each) => each.role === "assistant") ?? { role: "assistant", content: [] };
      return { text, toolCalls, finishReason, rawFinishReason, usage, message };
    }
  } catch (thrown) {
    line.signal.throwIfAborted();
    const { error, free } = diagnose(thrown, target, { sent: line.used(), heard: heard > 0 });
    if (free) ctx.usage({});
    throw error;
  } finally {
    line.close();
  }
  throw tooLarge(`the answer of ${target.label}`, ctx.limits.valueBytes);
}

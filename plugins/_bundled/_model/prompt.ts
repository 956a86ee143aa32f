import type { LanguageModelV3Prompt, LanguageModelV3ToolResultPart } from "@ai-sdk/provider";
import type { JsonObject, ToolContext } from "regraft";
import { tooLarge } from "../_content.ts";
import { refusal } from "../_failure.ts";
import { isMap } from "../_json.ts";
import { attach, type Part } from "./attachments.ts";
import type { Content, ModelInput, PartFields, ToolResult } from "./input.ts";
import type { Provider } from "./providers.ts";
import { type OfferedTools, wireName } from "./tools.ts";

/** A conversation as the AI SDK takes it, with every file read. */
export type Prompt = LanguageModelV3Prompt;

async function partOf(given: string | PartFields, ctx: ToolContext): Promise<Part> {
  const { text, image, file, media_type: mediaType } = typeof given === "string" ? { text: given } : given;
  const [source, another] = [text, image, file].filter((field) => field !== undefined);
  if (source === undefined || another !== undefined)
    throw refusal("invalid_input", "each part of a prompt needs exactly one of text, image and file");
  return text === undefined ? attach({ source, isImage: image !== undefined, mediaType }, ctx) : { type: "text", text };
}

/** Reads the contents of one conversation, whose files together must fit the limit on one value. */
function contentReader(ctx: ToolContext): (content: Content) => Promise<Part[]> {
  let size = 0;
  return async (content) => {
    const parts: Part[] = [];
    for (const given of typeof content === "string" ? [content] : content) {
      const part = await partOf(given, ctx);
      size += part.type === "text" ? part.text.length : part.data instanceof Buffer ? part.data.length : 0;
      if (size > ctx.limits.valueBytes) throw tooLarge("the prompt, with its files,", ctx.limits.valueBytes);
      if (part.type !== "text" || part.text.trim() !== "") parts.push(part);
    }
    if (parts.length === 0) throw refusal("invalid_input", "the prompt is empty; give the model something to answer");
    return parts;
  };
}

function resultOf(
  { id, output = null, is_error: isError }: ToolResult,
  toolName: string,
): LanguageModelV3ToolResultPart {
  const value = typeof output === "string" ? output : JSON.stringify(output);
  return { type: "tool-result", toolCallId: id, toolName, output: { type: isError ? "error-text" : "text", value } };
}

/** Providers' own JSON modes each take a different subset of JSON Schema, and some exclude tools. Words reach them all. */
function systemOf({ system = "", schema }: ModelInput): string {
  const form = `Give your final answer as JSON and nothing else. It must fit this JSON Schema:\n${JSON.stringify(schema)}`;
  return (schema === undefined ? system : `${system}\n\n${form}`).trim();
}

/** The schema for a provider's own JSON mode. Such a mode gives only objects, and may keep a model from calling tools. */
export function formatOf({ schema, tools = [] }: ModelInput, provider: Provider): JsonObject | undefined {
  const fits = provider.structuredOutput && tools.length === 0 && isMap(schema) && schema.type === "object";
  return fits ? schema : undefined;
}

export async function readPrompt(input: ModelInput, tools: OfferedTools, ctx: ToolContext): Promise<Prompt> {
  const read = contentReader(ctx);
  const wireNames = new Map(Array.from(tools, ([wire, { name }]) => [name, wire]));
  const messages: Prompt = [];
  if (input.prompt !== undefined) messages.push({ role: "user", content: await read(input.prompt) });
  for (const message of input.messages ?? []) {
    if (message.role === "user") {
      messages.push({ role: "user", content: await read(message.content) });
    } else if (message.role === "tool") {
      const content = message.results.map((each) => resultOf(each, wireNames.get(each.name) ?? wireName(each.name)));
      messages.push({ role: "tool", content });
    } else if (message.content.length > 0) {
      // Anthropic refuses an empty answer when it is sent back.
      const { role, content } = message;
      messages.push({ role, content: typeof content === "string" ? [{ type: "text", text: content }] : content });
    }
  }
  if (messages.length === 0) throw refusal("invalid_input", "give prompt or messages");
  const system = systemOf(input);
  return system === "" ? messages : [{ role: "system", content: system }, ...messages];
}

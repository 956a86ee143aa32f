import type {
  LanguageModelV3ReasoningPart,
  LanguageModelV3TextPart,
  LanguageModelV3ToolCallPart,
} from "@ai-sdk/provider";
import type { Json, JsonObject } from "regraft";

export interface PartFields {
  readonly text?: string;
  /** A path or a `data:` URL, as is `file`. */
  readonly image?: string;
  readonly file?: string;
  readonly media_type?: string;
}

export type Content = string | readonly (string | PartFields)[];

export interface ToolResult {
  readonly id: string;
  readonly name: string;
  readonly output?: Json;
  readonly is_error?: boolean;
}

export type AnswerPart = LanguageModelV3TextPart | LanguageModelV3ReasoningPart | LanguageModelV3ToolCallPart;

export type Message =
  | { readonly role: "user"; readonly content: Content }
  | { readonly role: "assistant"; readonly content: string | AnswerPart[] }
  | { readonly role: "tool"; readonly results: readonly ToolResult[] };

export interface ToolDescription {
  readonly name: string;
  readonly description?: string;
  readonly input_schema?: JsonObject | boolean | null;
}

export interface ModelInput {
  readonly model?: string;
  readonly provider?: string;
  readonly system?: string;
  readonly prompt?: Content;
  readonly messages?: readonly Message[];
  readonly tools?: readonly ToolDescription[];
  readonly schema?: JsonObject | boolean;
  readonly max_output_tokens?: number;
  readonly temperature?: number;
}

const text = { type: "string" };
const name = { type: "string", minLength: 1 };

const content = {
  type: ["string", "array"],
  items: {
    type: ["string", "object"],
    additionalProperties: false,
    properties: { text, image: name, file: name, media_type: name },
  },
};

const answerPart = {
  type: "object",
  required: ["type"],
  properties: { type: { enum: ["text", "reasoning", "tool-call"] }, text, toolCallId: text, toolName: text },
  anyOf: [{ required: ["text"] }, { required: ["toolCallId", "toolName", "input"] }],
};

const result = {
  type: "object",
  required: ["id", "name"],
  additionalProperties: false,
  properties: { id: text, name: text, output: {}, is_error: { type: "boolean" } },
};

/** Holds for a message of another role, or else asks for `schema`. */
const unlessOther = (role: string, schema: object): object => ({
  if: { properties: { role: { not: { const: role } } } },
  else: schema,
});

const message = {
  type: "object",
  required: ["role"],
  properties: { role: { enum: ["user", "assistant", "tool"] } },
  allOf: [
    unlessOther("user", { required: ["content"], properties: { content } }),
    unlessOther("assistant", {
      required: ["content"],
      properties: { content: { type: ["string", "array"], items: answerPart } },
    }),
    unlessOther("tool", { required: ["results"], properties: { results: { type: "array", items: result } } }),
  ],
};

const tool = {
  type: "object",
  required: ["name"],
  additionalProperties: false,
  properties: { name, description: text, input_schema: { type: ["object", "boolean", "null"] } },
};

export const inputSchema: object = {
  type: ["string", "object"],
  additionalProperties: false,
  properties: {
    model: { ...name, description: "As provider/model. Default: default_model." },
    provider: { ...name, description: "If given, model is that provider's own name for the model." },
    system: { ...text, description: "The system prompt." },
    prompt: { ...content, description: "The first message: text, or a list of text, { image } and { file }." },
    messages: { type: "array", items: message, description: "The conversation that follows the prompt." },
    tools: { type: "array", items: tool, description: "What the model may ask to call. Nothing is run." },
    schema: { type: ["object", "boolean"], description: "A JSON Schema that the model is told to answer in." },
    max_output_tokens: { type: "integer", minimum: 1, description: "The longest answer, with its reasoning." },
    temperature: { type: "number", minimum: 0 },
  },
};

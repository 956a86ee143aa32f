import type {
  LanguageModelV3ReasoningPart,
  LanguageModelV3StreamPart,
  LanguageModelV3TextPart,
  SharedV3ProviderMetadata,
} from "@ai-sdk/provider";
import { type Json, parseJson } from "regraft";
import { isMap } from "../_json.ts";
import type { AnswerPart } from "./input.ts";

type Words = LanguageModelV3TextPart | LanguageModelV3ReasoningPart;

export interface RequestedCall {
  readonly id: string;
  /** As the model wrote it. */
  readonly name: string;
  /** The arguments, or their text if they are not JSON. */
  readonly input: Json;
  readonly isJson: boolean;
}

function parseArguments(text: string): Pick<RequestedCall, "input" | "isJson"> {
  try {
    return { input: text.trim() === "" ? {} : parseJson(text), isJson: true };
  } catch {
    return { input: text, isJson: false };
  }
}

/** What a provider says about a part, such as a signature, it wants back with that part. */
const returned = (metadata: SharedV3ProviderMetadata | undefined): Pick<Words, "providerOptions"> =>
  metadata ? { providerOptions: metadata } : {};

/** An answer, put together from the parts of its stream. */
export class Reply {
  readonly calls: RequestedCall[] = [];
  /** Absent until the stream has said how it ended. */
  finish: Extract<LanguageModelV3StreamPart, { type: "finish" }> | undefined;
  /** How many characters the model has sent. */
  size = 0;
  readonly #parts: AnswerPart[] = [];
  readonly #open = new Map<string, Words>();

  get text(): string {
    return this.#parts.map((part) => (part.type === "text" ? part.text : "")).join("");
  }

  /** The content of the message that stands for this answer in a later request. Providers refuse empty text there. */
  get content(): AnswerPart[] {
    return this.#parts.filter((part) => part.type !== "text" || part.text !== "");
  }

  add(part: LanguageModelV3StreamPart): void {
    switch (part.type) {
      case "text-start":
      case "text-delta":
      case "text-end":
      case "reasoning-start":
      case "reasoning-delta":
      case "reasoning-end": {
        const words = this.#words(part.type.startsWith("text") ? "text" : "reasoning", part);
        const delta = "delta" in part ? part.delta : "";
        Object.assign(words, { text: words.text + delta }, returned(part.providerMetadata));
        this.size += delta.length;
        return;
      }
      case "tool-input-delta":
        this.size += part.delta.length;
        return;
      case "tool-call": {
        const { toolCallId, toolName, providerMetadata } = part;
        const { input, isJson } = parseArguments(part.input);
        this.calls.push({ id: toolCallId, name: toolName, input, isJson });
        // Providers take only an object back, whatever the model wrote.
        const kept = isMap(input) ? input : {};
        this.#parts.push({ type: "tool-call", toolCallId, toolName, input: kept, ...returned(providerMetadata) });
        return;
      }
      case "finish":
        this.finish = part;
        return;
      default:
    }
  }

  #words(type: Words["type"], part: { readonly type: string; readonly id: string }): Words {
    const key = `${type} ${part.id}`;
    const open = this.#open.get(key);
    if (open && !part.type.endsWith("-start")) return open;
    const words: Words = { type, text: "" };
    this.#open.set(key, words);
    this.#parts.push(words);
    return words;
  }
}

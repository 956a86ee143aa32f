import { isObject, type Json, type JsonObject } from "../../model/json.ts";
import { clip, fields } from "./text.ts";

/** One call of the `model` tool. Its output is null unless it completed. */
export interface ModelTurn {
  readonly input: Json;
  readonly output: Json;
}

type Entry = readonly [speaker: string, text: string];

const listOf = (value: Json | undefined): Json[] => (Array.isArray(value) ? value : value === undefined ? [] : [value]);
const textOf = (value: Json | undefined): string => (typeof value === "string" ? value : JSON.stringify(value ?? null));

function partOf(speaker: string, part: Json): Entry {
  if (!isObject(part)) return [speaker, textOf(part)];
  if (part.type === "tool-call") return ["calls", `${textOf(part.toolName)} ${JSON.stringify(part.input ?? null)}`];
  if (part.type === "reasoning") return ["thinks", textOf(part.text ?? "")];
  return [speaker, textOf(part.text ?? `[${clip(textOf(part.image ?? part.file), 80)}]`)];
}

function entriesOf({ role, content, results }: JsonObject): Entry[] {
  if (role !== "tool")
    return listOf(content).map((part) => partOf(role === "assistant" ? "model" : textOf(role), part));
  return listOf(results)
    .filter(isObject)
    .map(({ name, output, is_error: failed }) => [failed ? "error" : "result", `${textOf(name)}: ${textOf(output)}`]);
}

function conversationOf({ input, output }: ModelTurn): Entry[] {
  const { system, prompt, messages }: JsonObject = isObject(input) ? input : { prompt: input };
  const opening = [system && { role: "system", content: system }, prompt && { role: "user", content: prompt }];
  const answer = isObject(output) ? output.message : undefined;
  return [...opening, ...listOf(messages), answer].filter(isObject).flatMap(entriesOf);
}

/** What was said, in order. A turn that goes on from the one before it adds only what is new. */
export function createTranscript(): (turn: ModelTurn) => string {
  let before: Entry[] = [];
  return (turn) => {
    const entries = conversationOf(turn);
    const goesOn = before.every(([speaker, text], at) => entries[at]?.[0] === speaker && entries[at][1] === text);
    const news = entries.slice(goesOn ? before.length : 0);
    before = entries;
    return news.flatMap(([speaker, text]) => fields({ [speaker.padEnd(6)]: text }) || []).join("\n");
  };
}

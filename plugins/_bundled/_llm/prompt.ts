import { asText, type Json, type Lesson } from "regraft";
import { refusal } from "../_failure.ts";
import { isMap } from "../_json.ts";

function isAttachment(part: Json): boolean {
  if (!isMap(part)) return false;
  const [key, ...others] = Object.keys(part).filter((name) => name !== "media_type");
  return (key === "image" || key === "file") && others.length === 0 && typeof part[key] === "string";
}

/** The first message. A list is taken as parts only if it has an attachment and otherwise text; other JSON is data. */
export function contentOf(input: Json): Json {
  const isParts =
    Array.isArray(input) &&
    input.some(isAttachment) &&
    input.every((part) => typeof part === "string" || isAttachment(part));
  if (isParts) return input;
  const text = asText(input);
  if (text.trim() === "") throw refusal("invalid_input", "the agent's input is empty; give it a prompt");
  return text;
}

function describe({ tried, code, message, output, count }: Lesson): string {
  const times = count > 1 ? ` ${count} times` : "";
  return `- ${tried} failed${times} (${code}): ${message}${output && `\n  It had produced: ${output}`}`;
}

/** The system prompt, which is empty if there is nothing to say. */
export function instructionsOf(system: string, lessons: readonly Lesson[]): string {
  if (lessons.length === 0) return system;
  const heading = "Earlier attempts at this task failed. Avoid the causes:";
  return [system, "", heading, ...lessons.map(describe)].join("\n").trim();
}

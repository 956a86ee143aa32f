import { messageOf, RegraftError } from "./errors.ts";
import { type Json, parseJson } from "./json.ts";

/** The contents of the Markdown fences that are labelled `json` or not at all, the labelled ones first. */
function fencedBlocks(text: string): string[] {
  const labelled: string[] = [];
  const plain: string[] = [];
  let open: { readonly label: string; readonly lines: string[] } | undefined;
  for (const line of text.split("\n")) {
    const content = line.trim();
    if (open === undefined) {
      const label = /(?:```|~~~) ?([\w+-]*)$/.exec(content)?.[1];
      if (label !== undefined) open = { label: label.toLowerCase(), lines: [] };
    } else if (content.endsWith("```") || content.endsWith("~~~")) {
      // No line of JSON ends like this, since a string cannot span lines.
      const block = [...open.lines, content.replace(/(?<![`~])[`~]+$/, "")].join("\n");
      if (open.label === "json") labelled.push(block);
      if (open.label === "") plain.push(block);
      open = undefined;
    } else {
      open.lines.push(line);
    }
  }
  const oneLine = /^```(?:json)?([^\n]+)```$/i.exec(text)?.[1];
  return oneLine === undefined ? [...labelled, ...plain] : [oneLine];
}

/** A failed parse is slow, so a text made of fences must not have each one tried. */
const mostBlocks = 20;

/** The JSON in an agent's text: the whole text, or else the first Markdown fence that holds JSON. */
export function parseStructured(text: string): Json {
  const bare = text.trim();
  const reasons: string[] = [];
  for (const candidate of [bare, ...fencedBlocks(bare).slice(0, mostBlocks)]) {
    try {
      return parseJson(candidate);
    } catch (error) {
      reasons.push(messageOf(error));
    }
  }
  const reason = bare === "" ? "it is empty" : (reasons[1] ?? reasons[0]);
  throw new RegraftError("invalid_output", `the output is not JSON, bare or in a Markdown fence: ${reason}`);
}

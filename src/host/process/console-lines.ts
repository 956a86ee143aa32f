import type { Readable } from "node:stream";
import { cut, type Mask } from "../mask.ts";

const shownCharacters = 8192;
/** Far more is kept than is shown, so that a secret is whole when it is masked. */
const keptCharacters = 32 * shownCharacters;

/** Reads what a process prints: whole lines, each masked and bounded, with those that arrive together as one text. */
export function readConsole(pipe: Readable, mask: Mask, take: (text: string) => void): void {
  let unfinished = "";

  function show(lines: string): void {
    const text = mask.text(lines).trimEnd();
    if (text !== "") take(text.replace(/[^\n]+/g, (line) => cut(line, shownCharacters)));
  }

  pipe.setEncoding("utf8");
  pipe.on("data", (chunk: string) => {
    const end = chunk.lastIndexOf("\n") + 1;
    if (end > 0) {
      show(unfinished + chunk.slice(0, end));
      unfinished = "";
    }
    if (unfinished.length < keptCharacters) unfinished += chunk.slice(end);
  });
  pipe.on("close", () => show(unfinished));
}

import { hash } from "node:crypto";
import type { Tree } from "./git.ts";
import { createTally, type Ranking } from "./ranking.ts";
import { textFiles } from "./text-files.ts";

/** The shortest passage that counts. Indentation, and lines without a word, are ignored. */
const passageLines = 6;
/** Bounds the memory that a huge repository takes. Later passages are still compared with the ones kept. */
const mostPassages = 1_000_000;

/** Each repeat as "there and here", with its length in lines. */
export function findRepeats(tree: Tree): Ranking {
  const firstSeen = new Map<string, string>();
  const repeats = createTally();
  for (const { file, lines } of textFiles(tree)) {
    const worded = lines.flatMap((text, index) => (/\w/.test(text) ? [{ text: text.trim(), number: index + 1 }] : []));
    let current: string | undefined;
    for (let start = 0; start + passageLines <= worded.length; start++) {
      const passage = worded.slice(start, start + passageLines);
      const digest = hash("sha1", passage.map(({ text }) => text).join("\n"), "base64");
      const [there, here] = [firstSeen.get(digest), `${file}:${passage[0]?.number}`];
      if (there === undefined) {
        if (firstSeen.size < mostPassages) firstSeen.set(digest, here);
        current = undefined;
      } else if (current === undefined) {
        current = `${there} and ${here}`;
        repeats.add(current, passageLines);
      } else repeats.add(current);
    }
  }
  return repeats.top(3);
}

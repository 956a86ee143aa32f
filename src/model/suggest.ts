import { distance } from "fastest-levenshtein";

/** The known name that `word` is most likely a misspelling of. */
export function closest(word: string, known: Iterable<string>): string | undefined {
  let best: string | undefined;
  let least = Math.max(2, Math.floor(word.length / 3)) + 1;
  for (const name of known) {
    const cost = distance(word.toLowerCase(), name.toLowerCase());
    if (cost < least && cost < word.length) [best, least] = [name, cost];
  }
  return best;
}

/** `; did you mean "x"?` to end a message with, or nothing. */
export function didYouMean(word: string, known: Iterable<string>): string {
  const name = closest(word, known);
  return name === undefined ? "" : `; did you mean "${name}"?`;
}

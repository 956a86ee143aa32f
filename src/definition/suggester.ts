import { closest } from "../model/suggest.ts";

/** About a fifth of a second. Every suggestion looks at every id, which is quadratic in a large, badly broken file. */
const mostComparisons = 500_000;

/** Gives `did you mean "x"?` for a misspelt id, for as long as that stays cheap. */
export function createSuggester(ids: ReadonlyMap<string, unknown>): (word: string) => string | undefined {
  let comparisons = 0;
  return (word) => {
    comparisons += ids.size;
    const near = comparisons <= mostComparisons ? closest(word, ids.keys()) : undefined;
    return near && `did you mean "${near}"?`;
  };
}

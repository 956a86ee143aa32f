import { hashOf } from "../../model/hash.ts";

/** Gives the next key for some content at a position. `kind` has no line break, and `content` is unambiguous. */
export type NextKey = (position: string, kind: string, content: string) => string;

/** Keys are in journals, so what goes into one can never change. */
export function createKeys(): NextKey {
  const occurrences = new Map<string, number>();
  return (position, kind, content) => {
    const digest = hashOf(`${position}\n${kind}\n${content}`).slice(0, 16);
    const occurrence = occurrences.get(digest) ?? 0;
    occurrences.set(digest, occurrence + 1);
    return occurrence === 0 ? digest : `${digest}-${occurrence}`;
  };
}

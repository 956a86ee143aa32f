import path from "node:path";
import type { Tree } from "./git.ts";
import { createTally, type Ranking } from "./ranking.ts";
import { textFiles } from "./text-files.ts";

export interface Sizes {
  readonly files: number;
  readonly lines: number;
  readonly types: Ranking;
  readonly longest: Ranking;
}

export function countLines(tree: Tree): Sizes {
  const [types, lengths] = [createTally(), createTally()];
  const total = { files: 0, lines: 0 };
  for (const { file, lines } of textFiles(tree)) {
    total.files += 1;
    total.lines += lines.length;
    types.add(path.extname(file) || "(none)", lines.length);
    lengths.add(file, lines.length);
  }
  return { ...total, types: types.top(5), longest: lengths.top(3) };
}

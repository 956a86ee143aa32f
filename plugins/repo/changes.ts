import type { Commit } from "./git.ts";
import { createTally, type Ranking } from "./ranking.ts";

export interface Changes {
  readonly commits: number;
  readonly from: string;
  readonly to: string;
  readonly authors: Ranking;
  readonly hot: Ranking;
  readonly together: Ranking;
}

/** A commit with more files than this is a sweep, which says nothing of what belongs together. */
const largestFocusedCommit = 12;

export function studyChanges({ files, commits }: { files: string[]; commits: Commit[] }): Changes {
  const present = new Set(files);
  const [authors, hot, pairs] = [createTally(), createTally(), createTally()];
  for (const commit of commits) {
    authors.add(commit.author);
    const changed = commit.files.filter((file) => present.has(file)).toSorted();
    for (const [index, file] of changed.entries()) {
      hot.add(file);
      if (commit.files.length > largestFocusedCommit) continue;
      for (const other of changed.slice(index + 1)) pairs.add(`${file} and ${other}`);
    }
  }
  return {
    commits: commits.length,
    from: commits.at(-1)?.date ?? "",
    to: commits[0]?.date ?? "",
    authors: authors.top(3),
    hot: hot.top(5),
    together: pairs.top(3).filter(([, times]) => times > 1),
  };
}

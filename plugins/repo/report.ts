import path from "node:path";
import type { Changes } from "./changes.ts";
import type { Tree } from "./git.ts";
import type { Ranking } from "./ranking.ts";
import type { Sizes } from "./sizes.ts";

const barWidth = 16;

const counted = (amount: number, noun: string): string => `${amount} ${noun}${amount === 1 ? "" : "s"}`;

function section(title: string, ranking: Ranking): string {
  const most = ranking[0]?.[1] ?? 1;
  const rows = ranking.map(([name, total]) => {
    const bar = "█".repeat(Math.ceil((total / most) * barWidth));
    return `${String(total).padStart(8)}  ${bar.padEnd(barWidth)}  ${name}`;
  });
  return [title, ...(rows.length > 0 ? rows : ["    none"])].join("\n");
}

export function writeReport(found: { files: Tree; sizes: Sizes; repeats: Ranking; changes: Changes }): string {
  const { files, sizes, repeats, changes } = found;
  return [
    `${path.basename(files.root)}: ${counted(sizes.lines, "line")} in ${counted(sizes.files, "file")}, ` +
      `${counted(changes.commits, "commit")} from ${changes.from} to ${changes.to}`,
    section("Lines by file type", sizes.types),
    section("Longest files", sizes.longest),
    section("Commits by author", changes.authors),
    section("Hot spots: the files in the most commits", changes.hot),
    section("Files that change together, in commits", changes.together),
    section("Repeated passages, in lines", repeats),
  ].join("\n\n");
}

import fs from "node:fs";
import path from "node:path";
import type { Tree } from "./git.ts";

const largestFile = 1024 * 1024;

/** The lines of each text file. Links, binary files and very large ones are passed over. */
export function* textFiles({ root, files }: Tree): Generator<{ file: string; lines: string[] }> {
  for (const file of files) {
    const stats = fs.lstatSync(path.join(root, file), { throwIfNoEntry: false });
    if (!stats?.isFile() || stats.size === 0 || stats.size > largestFile) continue;
    const text = fs.readFileSync(path.join(root, file), "utf8");
    if (!text.includes("\0")) yield { file, lines: text.replace(/\n$/, "").split("\n") };
  }
}

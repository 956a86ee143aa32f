import { definePlugin } from "regraft";
import { studyChanges } from "./changes.ts";
import { gitFiles, gitHistory } from "./git.ts";
import { findRepeats } from "./repeats.ts";
import { writeReport } from "./report.ts";
import { countLines } from "./sizes.ts";

const path = { type: "string", default: ".", description: "A folder in the repository." };
const tree = { type: "object", required: ["root", "files"], description: "What git-files gives." };

export default definePlugin({
  name: "repo",
  tools: {
    "git-files": {
      description: "Lists the files that git tracks, without generated ones.",
      input: { type: "object", properties: { path } },
      run: gitFiles,
    },
    "git-history": {
      description: "Lists the latest commits, each with the files that it changed.",
      input: { type: "object", properties: { path, limit: { type: "integer", minimum: 1, default: 100 } } },
      run: gitHistory,
    },
    "count-lines": { description: "Counts lines by file type.", cpu: true, input: tree, run: countLines },
    "find-repeats": { description: "Finds the longest repeated passages.", cpu: true, input: tree, run: findRepeats },
    "study-changes": {
      description: "Finds who commits, what changes most, and what changes together.",
      cpu: true,
      input: { type: "object", required: ["files", "commits"] },
      run: studyChanges,
    },
    "write-report": {
      description: "Puts the findings into text.",
      input: { type: "object", required: ["files", "sizes", "repeats", "changes"] },
      run: writeReport,
    },
  },
});

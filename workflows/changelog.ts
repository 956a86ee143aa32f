// regraft run changelog
// regraft run changelog --input-json '{"commits": 50}'
import { defineScript, type ScriptContext } from "regraft";

interface Commit {
  readonly hash: string;
  readonly subject: string;
  readonly files: readonly string[];
}

/** The top folder of a commit's first file. */
const areaOf = ({ files: [file = ""] }: Commit): string => (file.includes("/") ? (file.split("/")[0] ?? "") : "other");
const entry = ({ subject, hash }: Commit): string => `- ${subject} (${hash})`;

export default defineScript({
  description: "Drafts a changelog from the latest commits, and asks how to lay it out",
  phases: ["Read", "Write"],
  async run(args: { commits?: number } | null, ctx: ScriptContext) {
    ctx.phase("Read");
    const commits = await ctx.tool<Commit[]>("git-history", { limit: args?.commits ?? 15 });
    const areas = [...new Set(commits.map(areaOf))].toSorted();
    ctx.log(`${commits.length} commits, in: ${areas.join(", ")}`);

    // The run can wait here for days, across restarts. The history is not read again: its result is recorded.
    const layout = await ctx.question("How should the changelog be laid out?", ["grouped", "flat"]);

    ctx.phase("Write");
    if (layout === "flat") return commits.map(entry).join("\n");
    const sections = areas.map((area) => [
      `## ${area}`,
      ...commits.filter((commit) => areaOf(commit) === area).map(entry),
    ]);
    return sections.map((lines) => lines.join("\n")).join("\n\n");
  },
});

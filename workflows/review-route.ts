// regraft run review-route
import { graph } from "regraft";

interface State {
  latest: { subject: string; files: string[] }[];
  files: number;
}

const mostForQuickLook = 5;

export default graph<State>("review-route", {
  description: "Says how close a review the latest commit needs, as a graph built in code",
  output: "{{ coalesce(steps.thorough, steps.quick) }}",
})
  .tool("latest", "git-history", { input: { limit: 1 } })
  .func("files", (state) => state.get("latest")[0]?.files.length ?? 0)
  .tool("quick", "echo", { input: "A quick look will do for: {{.latest[0].subject}}" })
  .tool("thorough", "echo", { input: "Set time aside for the {{.files}} files of: {{.latest[0].subject}}" })
  .edge("latest", "files")
  .edge("files", "quick", (state) => state.get("files") <= mostForQuickLook)
  .edge("files", "thorough", (state) => state.get("files") > mostForQuickLook)
  .start("latest");

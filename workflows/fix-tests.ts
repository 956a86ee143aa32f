// It needs a model: see docs/models.md. The tests run the code that the model writes, with your permissions.
// regraft run fix-tests --input-json '{"repo": "../my-project", "test": ["node", "--test"]}'
import { defineScript } from "regraft";

export default defineScript({
  description: "Has an agent work in a git worktree until the tests pass, and leaves the result on a branch",
  input: {
    type: "object",
    properties: {
      repo: { type: "string", default: "." },
      test: { type: "array", items: { type: "string" }, default: ["npm", "test"] },
      rounds: { type: "integer", minimum: 1, default: 5 },
    },
  },
  budget: { tokens: 1_000_000 },
  async run({ repo, test, rounds }, ctx) {
    // The agent is in plugins/fixer.ts. Your checkout is not touched. If it fails, its worktree stays to be looked at.
    const { output: changes, worktree } = await ctx.agent<string[]>(
      { test, rounds },
      { agentType: "fixer", cwd: repo, isolation: "worktree", cleanupPolicy: "destroy_on_success" },
    );
    return { branch: worktree?.branch, changes };
  },
});

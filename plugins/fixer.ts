import { definePlugin } from "regraft";

interface TestRun {
  readonly stdout: string;
  readonly stderr: string;
  readonly exit_code: number;
}

export default definePlugin({
  name: "fixer",
  agents: {
    fixer: {
      description: "Runs the tests, and gives each failure to the coder until they pass",
      input: {
        type: "object",
        required: ["test", "rounds"],
        properties: { test: { type: "array", items: { type: "string" } }, rounds: { type: "integer" } },
      },
      // The exit code ends the loop, and not the model's word. Every call here works in this agent's folder.
      async run({ test, rounds }, ctx) {
        const changes: string[] = [];
        for (;;) {
          const run = await ctx.tool<TestRun>("exec", { command: test, ok_exit_codes: [0, 1] }, { label: "test" });
          if (run.exit_code === 0) return changes;
          if (changes.length >= rounds) throw new Error(`the tests still fail after ${rounds} rounds`);
          const failure = (run.stdout + run.stderr).slice(-20_000);
          const { output } = await ctx.agent({ failure, tried: changes }, { profile: "coder" });
          changes.push(output);
        }
      },
    },
  },
});

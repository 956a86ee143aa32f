import { definePlugin, type ToolContext } from "regraft";
import { type ProcessInput, processProperties, runProcess } from "./_process.ts";

export default definePlugin({
  name: "shell",
  tools: {
    shell: {
      description: "Runs a script with /bin/sh, and returns { stdout, stderr, exit_code }.",
      templates: { script: "forbid" },
      input: {
        type: "object",
        required: ["script"],
        additionalProperties: false,
        properties: {
          script: { type: "string", description: 'The script. Pass values in env, and use them as "$NAME".' },
          ...processProperties,
        },
      },
      run: (input: ProcessInput & { readonly script: string }, ctx: ToolContext) =>
        runProcess({ name: "the script", command: ["/bin/sh", "-c", "--", input.script] }, input, ctx),
    },
  },
});

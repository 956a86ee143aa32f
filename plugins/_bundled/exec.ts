import { asText, definePlugin, type Json, type ToolContext } from "regraft";
import { type ProcessInput, processProperties, runProcess } from "./_process.ts";

export default definePlugin({
  name: "exec",
  tools: {
    exec: {
      description: "Runs a program with no shell, and returns { stdout, stderr, exit_code }.",
      input: {
        type: "object",
        required: ["command"],
        additionalProperties: false,
        properties: {
          command: {
            type: "array",
            minItems: 1,
            // YAML reads the programs `true` and `false` as booleans.
            prefixItems: [{ type: ["string", "boolean"], minLength: 1 }],
            items: {},
            description: 'The program and then each argument, such as ["git", "status"].',
          },
          ...processProperties,
        },
      },
      run(input: ProcessInput & { readonly command: readonly Json[] }, ctx: ToolContext) {
        const command = input.command.map(asText);
        return runProcess({ name: `"${command[0]}"`, command }, input, ctx);
      },
    },
  },
});

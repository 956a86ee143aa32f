import fs from "node:fs";
import path from "node:path";
import { codeOf } from "../exit.ts";
import type { Invocation } from "../invocation.ts";
import { editorSettings, writeSchemas } from "./schema.ts";

const workflow = `# yaml-language-server: $schema=../.schemas/workflow.json
# Any YAML or JSON file in this folder is a workflow. Its id is the file's name.
description: Greets somebody, and counts the words that it took
input_schema: { type: [string, "null"] }
variables: { greeting: Hello }
output: "{{.shout}} ({{.count}} words)"
steps:
  - id: greet
    tool: echo
    input: "{{.vars.greeting}}, {{ coalesce(input, 'world') }}!"

  # These two run side by side. Each takes the output of its one dependency.
  - id: shout
    tool: shout
    depends_on: greet
    # To hold this step until a person approves it, take away the # below.
    # interrupt: { message: "Shout it?" }
  - id: count
    tool: count-words
    depends_on: greet
`;

const plugin = `// Any .ts, .js or .mjs file in this folder is a plugin. It needs no install and no build.
import { definePlugin } from "regraft";

export default definePlugin({
  name: "words",
  tools: {
    shout: {
      description: "Gives the text in capitals",
      input: { type: "string" },
      run: (text) => text.toUpperCase(),
    },
    "count-words": {
      description: "Counts the words in the text",
      input: { type: "string" },
      run: (text) => text.split(/\\s+/).filter(Boolean).length,
    },
  },
});
`;

/** False if something is there already. */
function writeNew(file: string, text: string): boolean {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  try {
    fs.writeFileSync(file, text, { flag: "wx" });
    return true;
  } catch (error) {
    if (codeOf(error) === "EEXIST") return false;
    throw error;
  }
}

export async function init({ dir, io, json, suggest }: Invocation): Promise<void> {
  const created: string[] = [];
  const kept: string[] = [];
  const files = {
    "workflows/hello.yaml": workflow,
    "plugins/words.ts": plugin,
    ".vscode/settings.json": `${JSON.stringify(editorSettings, null, 2)}\n`,
  };
  for (const [name, text] of Object.entries(files)) {
    (writeNew(path.join(dir, name), text) ? created : kept).push(name);
  }
  const schemas = writeSchemas(dir);
  if (json) return io.print(JSON.stringify({ created, kept }));
  for (const name of created) io.note(`created ${name}`);
  for (const name of kept) io.note(`kept    ${name}, which exists`);
  io.note(`wrote   ${schemas}, for completion in editors`);
  io.note(`\nRun it:\n  ${suggest("run", "hello", "--input", "Regraft")}`);
}

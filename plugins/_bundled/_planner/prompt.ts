import type { Json, ToolDescription } from "regraft";

function describe(tool: ToolDescription): string {
  const input = tool.inputSchema ?? (tool.agent ? { type: "string", description: "The whole task" } : true);
  return JSON.stringify({ name: tool.name, description: tool.description, input_schema: input });
}

/** What a model must know to write a plan. `schema` is what its result must fit. */
export function rulesFor(tools: readonly ToolDescription[], mostSteps: number, schema: Json | undefined): string {
  const fits = schema === undefined ? "" : `, and must fit this JSON Schema: ${JSON.stringify(schema)}`;
  return `Plan how to reach the user's goal. The plan is carried out without you, so you will see no results.
Answer with JSON alone, in this form:
{"steps": [{"id": "a_short_name", "tool": "a tool's name", "input": <the tool's input>, "depends_on": ["an earlier id"]}]}

- Use at most ${mostSteps} steps, and no other fields. Steps run at the same time unless one depends on another.
- In an input's text, {{.id}} stands for an earlier step's output, and {{.id.key[0]}} for a part of it. Such a step is \
waited for. Text that is one reference alone keeps the value's type. There are no other templates.
- The last step runs after all the others. Its output is the result${fits}.
- If these tools cannot reach the goal, answer {"steps": [], "reason": "why not"}.

The tools:
${tools.map(describe).join("\n")}`;
}

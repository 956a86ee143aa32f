import { compileSchema, type Json, type JsonObject, type ToolDescription } from "regraft";
import { isMap } from "../_json.ts";
import { createReader } from "../_llm/answer.ts";
import { hasReferences, toTemplate } from "./references.ts";

interface Proposed {
  readonly id: string;
  readonly tool: string;
  readonly input: Json;
  readonly depends_on?: readonly string[];
}

/** Steps for `ctx.graph.run` and the id of the last, or what is wrong with them, or why the model gave none. */
export type Plan =
  | { readonly steps: JsonObject[]; readonly last: string }
  | { readonly problems: readonly string[] }
  | { readonly impossible: string };

/** In a template's path these are not steps. */
const reserved = ["input", "vars", "item", "index", "run", "secrets"];

/** A step has these four fields and no others, so nothing in a plan can call anything but its `tool`. */
const planSchema = (mostSteps: number): JsonObject => ({
  type: "object",
  required: ["steps"],
  additionalProperties: false,
  properties: {
    reason: { type: "string" },
    steps: {
      type: "array",
      maxItems: mostSteps,
      items: {
        type: "object",
        required: ["id", "tool", "input"],
        additionalProperties: false,
        properties: {
          id: { type: "string", pattern: "^[A-Za-z][\\w-]{0,39}$" },
          tool: { type: "string" },
          input: true,
          depends_on: { type: "array", items: { type: "string" } },
        },
      },
    },
  },
});

/** What is wrong with an input, as far as can be told before its references are filled in. */
function misfitOf(input: Json, tool: ToolDescription): string | undefined {
  const { inputSchema: schema } = tool;
  if (!schema) return tool.agent && typeof input !== "string" ? "it must be the task, as text" : undefined;
  let known = schema;
  if (hasReferences(input)) {
    if (!isMap(input) || !isMap(schema) || !isMap(schema.properties)) return undefined;
    const fields = Object.entries(schema.properties).map(([key, rule]): [string, Json] => [
      key,
      hasReferences(input[key] ?? null) || rule,
    ]);
    const { allOf: _all, anyOf: _any, oneOf: _one, if: _if, ...plain } = schema;
    known = {
      ...plain,
      properties: Object.fromEntries(fields),
      additionalProperties: schema.additionalProperties !== false,
    };
  }
  try {
    const compiled = compileSchema(known);
    return compiled.check(compiled.withDefaults(input));
  } catch {
    // A schema that cannot be compiled here is no fault of the plan. The tool checks its own input as it starts.
    return undefined;
  }
}

function build(proposed: readonly Proposed[], tools: ReadonlyMap<string, ToolDescription>): Plan {
  const problems: string[] = [];
  const earlier = new Set<string>();
  const loose = new Set<string>();
  const steps = proposed.map(({ id, tool: name, input, depends_on: named = [] }, index) => {
    const complain = (problem: string): number => problems.push(`step "${id}": ${problem}`);
    if (reserved.includes(id) || earlier.has(id)) complain("that id is taken");
    const tool = tools.get(name);
    const misfit = tool && misfitOf(input, tool);
    if (!tool) complain(`"${name}" is not one of the tools, which are ${[...tools.keys()].join(", ")}`);
    if (misfit) complain(`its input does not fit ${name}: ${misfit}`);
    // The last step waits for all the rest, so that there is a result only if the whole plan was carried out.
    const needs = new Set([...named, ...(index === proposed.length - 1 ? loose : [])]);
    const template = toTemplate(input, (used) => needs.add(used));
    for (const need of needs) {
      if (!earlier.has(need)) complain(`it uses "${need}", which is not an earlier step of the plan`);
      loose.delete(need);
    }
    earlier.add(id);
    loose.add(id);
    const isAgent = tool?.agent;
    // The line break keeps a lone reference text: a list could name files for the agent to attach.
    const given = isAgent && !tool.inputSchema && typeof template === "string" ? `${template}\n` : template;
    return { id, [isAgent ? "agent_type" : "tool"]: name, input: given, depends_on: [...needs] };
  });
  return problems.length > 0 ? { problems } : { steps, last: proposed.at(-1)?.id ?? "" };
}

/** Reads a model's answers. */
export function createPlanReader(tools: readonly ToolDescription[], mostSteps: number): (text: string) => Plan {
  const byName = new Map(tools.map((tool) => [tool.name, tool]));
  const read = createReader(planSchema(mostSteps));
  return (text) => {
    const answer = read(text);
    if (answer.problem !== undefined) return { problems: [answer.problem] };
    const { steps, reason }: { steps: Proposed[]; reason?: string } = JSON.parse(JSON.stringify(answer.value));
    return steps.length > 0 ? build(steps, byName) : { impossible: reason ?? "it gave no reason" };
  };
}

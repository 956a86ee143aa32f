import { readWorkflow } from "../../src/definition/index.ts";
import { formatProblem, RegraftError } from "../../src/model/errors.ts";
import type { Json, JsonObject } from "../../src/model/json.ts";
import { defaultLimits } from "../../src/model/limits.ts";
import type { Bindings } from "../../src/model/template.ts";
import type { Step, Workflow } from "../../src/model/workflow.ts";

const read = (source: string | JsonObject, file: string): ReturnType<typeof readWorkflow> =>
  readWorkflow(typeof source === "string" ? { file, text: source } : { file, document: source }, defaultLimits);

export function workflowOf(source: string | JsonObject, file = "w.yaml"): Workflow {
  const { workflow, problems } = read(source, file);
  if (!workflow) throw new Error(problems.map(formatProblem).join("\n"));
  return workflow;
}

/** Each as the command line prints it. */
export function problemsOf(source: string | JsonObject, file = "w.yaml"): string[] {
  return read(source, file).problems.map(formatProblem);
}

/** A step `b` that depends on a step `a`. */
export const withStep = (fields: JsonObject): JsonObject => ({
  steps: [
    { id: "a", tool: "echo" },
    { id: "b", tool: "echo", depends_on: "a", ...fields },
  ],
});

export function stepIn(workflow: Workflow, id: string): Step {
  const step = workflow.steps.find((candidate) => candidate.id === id);
  if (!step) throw new Error(`no step ${id}`);
  return step;
}

export const stepOf = (fields: JsonObject): Step => stepIn(workflowOf(withStep(fields)), "b");

export function refusalOf(work: () => unknown): RegraftError {
  try {
    work();
  } catch (error) {
    if (error instanceof RegraftError) return error;
    throw error;
  }
  throw new Error("it was not refused");
}

export function bindings(values: Record<string, Json> = {}): Bindings {
  return {
    input: "the input",
    vars: {},
    item: null,
    index: null,
    previous: null,
    trigger: null,
    run: null,
    interrupt: null,
    lookup: (_map, id) => values[id] ?? null,
    visibleSteps: () => Object.keys(values),
    secret: (name) => `<${name}>`,
  };
}

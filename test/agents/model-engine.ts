import { onTestFinished } from "vitest";
import { createEngine, type EngineOptions } from "../../src/runtime/create-engine.ts";

/** An engine whose workflow `ask` is one `model` step, with `fields`, that is given the run's input. */
export async function modelEngine(options: EngineOptions, fields: object = {}) {
  const workflow = { id: "ask", output: "{{.m}}", steps: [{ id: "m", tool: "model", input: "{{.input}}", ...fields }] };
  const engine = await createEngine({ ...options, workflows: [workflow, ...(options.workflows ?? [])] });
  onTestFinished(() => engine.close());
  const ask = (input, start = {}): Promise<any> => engine.run("ask", input, start);
  return { engine, ask };
}

import type { Fault } from "../model/calls.ts";
import { fromText, type Json, type JsonObject, toText } from "../model/json.ts";
import { parseStructured } from "../model/structured.ts";
import type { Schema } from "../model/template.ts";
import { failAttempt } from "./failure.ts";
import { announceAgent } from "./functions.ts";
import type { Node } from "./state/node.ts";
import { emit, faultOf, type Turn } from "./turn.ts";
import { payload, textPayload } from "./wire.ts";

/** The output as its schema has it, which for an agent is the JSON in its text. */
function conform(node: Node, schema: Schema, output: Json): { output: Json } | { fault: Fault } {
  const misfit = (message: string): { fault: Fault } => ({ fault: { code: "invalid_output", message, output } });
  let value = output;
  if (typeof output === "string" && node.step.target.kind === "agent") {
    try {
      value = parseStructured(output);
    } catch (error) {
      if (schema.check(output)) return misfit(faultOf(error).message);
    }
  }
  const problem = schema.check(value);
  if (!problem) return { output: value };
  return value !== output && !schema.check(output)
    ? { output }
    : misfit(`the output does not fit output_schema: ${problem}`);
}

/** Ends an attempt that has produced something, given as JSON text. */
export function completeWork(turn: Turn, node: Node, text: string, writes?: JsonObject): void {
  const { outputSchema } = node.step;
  const checked = outputSchema && conform(node, outputSchema, fromText(text));
  if (checked && "fault" in checked) return failAttempt(turn, node, checked.fault);
  const output = checked ? payload(checked.output) : textPayload(text);
  emit(turn, node, { case: "stepCompleted", value: { output, writes: payload(writes) } });
  announceAgent(turn, node, "workflowAgentCompleted");
}

/** Likewise for a value that the kernel works out itself, which may fail or be too large. */
export function completeWith(turn: Turn, node: Node, produce: () => Json): void {
  let text: string;
  try {
    text = toText(produce(), "the output", turn.around.limits);
  } catch (error) {
    return failAttempt(turn, node, faultOf(error));
  }
  completeWork(turn, node, text);
}

import type { Fault } from "../model/calls.ts";
import { fromText, type Json, type JsonObject, toText } from "../model/json.ts";
import { parseStructured } from "../model/structured.ts";
import type { Schema } from "../model/template.ts";
import { failAttempt } from "./failure.ts";
import { announceAgent } from "./functions.ts";
import type { Node } from "./state/node.ts";
import { emit, faultOf, type Turn } from "./turn.ts";
import { payload, textPayload } from "./wire.ts";

/** The output's JSON text as its schema has it, which for an agent is the JSON in its answer. Otherwise its fault. */
function conform({ around }: Turn, node: Node, schema: Schema, text: string): string | Fault {
  const output = fromText(text);
  const misfitOf = (value: Json): Fault | undefined => {
    const problem = schema.check(value);
    if (problem === undefined) return undefined;
    return { code: "invalid_output", message: `the output does not fit output_schema: ${problem}`, output };
  };
  if (typeof output !== "string" || node.step.target.kind !== "agent") return misfitOf(output) ?? text;
  let parsed: string | Fault;
  try {
    const value = parseStructured(output);
    // The limits come first, so that no schema is made to walk a value that is past them.
    const within = toText(value, "the output", around.limits);
    parsed = misfitOf(value) ?? within;
  } catch (error) {
    // Another attempt may answer better.
    parsed = { ...faultOf(error), permanent: false, output };
  }
  // A schema may be asking for plain text.
  return typeof parsed === "string" || schema.check(output) ? parsed : text;
}

/** Ends an attempt that has produced something, given as JSON text. */
export function completeWork(turn: Turn, node: Node, text: string, writes?: JsonObject): void {
  const { outputSchema } = node.step;
  const checked = outputSchema ? conform(turn, node, outputSchema, text) : text;
  if (typeof checked !== "string") return failAttempt(turn, node, checked);
  const output = textPayload(checked);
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

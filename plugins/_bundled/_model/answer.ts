import { failure } from "../_failure.ts";
import type { Target } from "./providers.ts";
import type { Reply } from "./request.ts";
import type { OfferedTools } from "./tools.ts";

interface ToolCall {
  readonly id: string;
  readonly name: string;
  readonly input: unknown;
  readonly error?: string;
}

/** What servers that imitate a protocol say for "stop", which the SDK does not know. */
const otherStops = new Set(["eos", "eos_token", "end_turn", "stop_sequence", "FUNCTION_CALL"]);

/** Throws if the stream ended before the answer did. Whatever usage it gave is then only a count so far. */
export function checkWhole({ finishReason: reason, rawFinishReason: raw, text }: Reply, { label }: Target): void {
  if ((reason !== "other" && reason !== "error") || otherStops.has(raw ?? "")) return;
  const message = `the answer of ${label} broke off${raw ? `: ${raw}` : " before its end"}`;
  throw failure("model_interrupted", message, { outcomeUnknown: true, output: { text } });
}

/** Throws unless the model ended its answer by itself. `cap` is what the budget left of the `wanted` output tokens. */
export function checkFinish(reply: Reply, { label }: Target, { cap, wanted }: { cap: number; wanted: number }): void {
  const { finishReason: reason, rawFinishReason: raw, text } = reply;
  const lasting = { permanent: true, output: { text } };
  if (reason === "content-filter")
    throw failure("model_refused", `${label} declined to answer (${raw ?? "refusal"}); change the prompt`, lasting);
  if (reason !== "length") return;
  const cut = `the answer of ${label} was cut at ${reply.usage.outputTokens || cap} tokens`;
  if (cap < wanted)
    throw failure("budget_exceeded", `${cut}, all that the budget had left; resume with a larger budget`, lasting);
  throw failure("model_truncated", `${cut}; raise max_output_tokens, or ask for a shorter answer`, lasting);
}

function callOf(call: Reply["toolCalls"][number], tools: OfferedTools): ToolCall {
  const { toolCallId: id, toolName } = call;
  const input: unknown = call.input;
  const tool = tools.get(toolName);
  if (!tool) {
    const known = tools.size === 0 ? "there are no tools" : `the tools are ${[...tools.keys()].join(", ")}`;
    return { id, name: toolName, input, error: `there is no tool "${toolName}"; ${known}` };
  }
  const { name, wrapped } = tool;
  if (call.invalid) return { id, name, input, error: "the arguments are not valid JSON" };
  const isWrapper = wrapped && typeof input === "object" && input !== null && "input" in input;
  return { id, name, input: isWrapper ? input.input : input };
}

export function outputOf(reply: Reply, { label }: Target, tools: OfferedTools, usage: object): object {
  const calls = reply.toolCalls.map((call) => callOf(call, tools));
  return {
    text: reply.text,
    tool_calls: calls,
    finish_reason: calls.length > 0 ? "tool_calls" : "stop",
    message: reply.message,
    model: label,
    usage,
  };
}

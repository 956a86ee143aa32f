import { failure } from "../_failure.ts";
import { isMap } from "../_json.ts";
import type { Target } from "./providers.ts";
import type { Reply, RequestedCall } from "./reply.ts";
import type { OfferedTools } from "./tools.ts";

interface ToolCall {
  readonly id: string;
  readonly name: string;
  readonly input: unknown;
  readonly error?: string;
}

/** What servers that imitate a protocol say for "stop", which the SDK does not know. */
const otherStops = new Set(["eos", "eos_token", "end_turn", "stop_sequence", "FUNCTION_CALL"]);

type Finish = NonNullable<Reply["finish"]>;

/** Throws if the stream ended before the answer did. Whatever usage it gave is then only a count so far. */
export function finishOf({ finish, text }: Reply, { label }: Target): Finish {
  const { unified = "other", raw = "" } = finish?.finishReason ?? {};
  if (finish && ((unified !== "other" && unified !== "error") || otherStops.has(raw))) return finish;
  const message = `the answer of ${label} broke off${raw ? `: ${raw}` : " before its end"}`;
  throw failure("model_interrupted", message, { outcomeUnknown: true, output: { text } });
}

/** Throws unless the model ended its answer by itself. `cap` is what the budget left of the `wanted` output tokens. */
export function checkFinish(reply: Reply, { label }: Target, { cap, wanted }: { cap: number; wanted: number }): void {
  const { text, finish } = reply;
  const { unified: reason, raw } = finish?.finishReason ?? {};
  const lasting = { permanent: true, output: { text } };
  if (reason === "content-filter")
    throw failure("model_refused", `${label} declined to answer (${raw ?? "refusal"}); change the prompt`, lasting);
  if (reason !== "length") return;
  const cut = `the answer of ${label} was cut at ${finish?.usage.outputTokens.total || cap} tokens`;
  if (cap < wanted)
    throw failure("budget_exceeded", `${cut}, all that the budget had left; resume with a larger budget`, lasting);
  throw failure("model_truncated", `${cut}; raise max_output_tokens, or ask for a shorter answer`, lasting);
}

function callOf({ id, name: toolName, input, isJson }: RequestedCall, tools: OfferedTools): ToolCall {
  const tool = tools.get(toolName);
  if (!tool) {
    const known = tools.size === 0 ? "there are no tools" : `the tools are ${[...tools.keys()].join(", ")}`;
    return { id, name: toolName, input, error: `there is no tool "${toolName}"; ${known}` };
  }
  const { name, wrapped } = tool;
  if (!isJson) return { id, name, input, error: "the arguments are not valid JSON" };
  const isWrapper = wrapped && isMap(input) && "input" in input;
  return { id, name, input: isWrapper ? input.input : input };
}

export function outputOf(reply: Reply, { label }: Target, tools: OfferedTools, usage: object): object {
  const calls = reply.calls.map((call) => callOf(call, tools));
  return {
    text: reply.text,
    tool_calls: calls,
    finish_reason: calls.length > 0 ? "tool_calls" : "stop",
    message: { role: "assistant", content: reply.content },
    model: label,
    usage,
  };
}

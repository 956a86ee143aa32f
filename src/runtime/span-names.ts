import { callInputOf, type Node } from "../kernel/state/node.ts";
import { fromText, isObject, type Json, type JsonObject } from "../model/json.ts";

export type Attributes = Record<string, string | number | string[] | undefined>;

/** What a span says of the work in it, by OpenTelemetry's conventions for generative AI. It never has a payload. */
export interface Naming {
  readonly name: string;
  /** True for a call to another service. */
  readonly client?: boolean;
  readonly attributes: Attributes;
}

const mapIn = (value: Json | undefined): JsonObject => (isObject(value) ? value : {});
const textIn = (value: Json | undefined): string | undefined => (typeof value === "string" ? value : undefined);
const countIn = (value: Json | undefined): number | undefined => (typeof value === "number" ? value : undefined);

/** `provider/model`. A failed call has no output to say which it was. */
function modelAskedBy(node: Node, settings: JsonObject): string | undefined {
  const { model, provider } = mapIn(fromText(node.input ?? callInputOf(node) ?? "null"));
  if (typeof model === "string") return typeof provider === "string" ? `${provider}/${model}` : model;
  return node.step.config ? undefined : textIn(settings["default_model"]);
}

function modelCall(node: Node, completed: boolean, settings: JsonObject): Naming {
  const output = mapIn(completed ? node.output : null);
  const label = textIn(output["model"]) ?? modelAskedBy(node, settings) ?? "";
  const [, provider, model] = /^(?:([^/]+)\/)?(.+)$/.exec(label) ?? [];
  // The conventions name vendors, and a project may call its provider anything.
  const type = textIn(mapIn(mapIn(settings["providers"])[provider ?? ""])["type"]);
  const vendor = type === undefined || type === "openai-compatible" ? provider : type;
  const operation = vendor === "google" ? "generate_content" : "chat";
  const usage = mapIn(output["usage"]);
  const finish = textIn(output["finish_reason"]);
  return {
    name: model ? `${operation} ${model}` : operation,
    client: true,
    attributes: {
      "gen_ai.operation.name": operation,
      "gen_ai.provider.name": vendor === "google" ? "gcp.gemini" : vendor,
      "gen_ai.request.model": model,
      "gen_ai.response.finish_reasons": finish ? [finish] : undefined,
      "gen_ai.usage.input_tokens": countIn(usage["input_tokens"]),
      "gen_ai.usage.output_tokens": countIn(usage["output_tokens"]),
      "gen_ai.usage.cache_read.input_tokens": countIn(usage["cached_tokens"]),
      "gen_ai.usage.reasoning.output_tokens": countIn(usage["reasoning_tokens"]),
    },
  };
}

/** `settings` are the `model` plugin's. */
export function nameAttempt(node: Node, completed: boolean, settings: JsonObject): Naming {
  const { role, step, terms } = node;
  const { kind, name } = step.target;
  const isTool = node.hosted && !terms && (kind === "tool" || kind === "any");
  if (isTool && name === "model") return modelCall(node, completed, settings);
  if (isTool) {
    const attributes = { "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name };
    return { name: role === "call" ? `execute_tool ${name}` : `step ${step.id}`, attributes };
  }
  if (node.hosted && terms) {
    const attributes = { "gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": name };
    return { name: `invoke_agent ${name}`, attributes };
  }
  return { name: `step ${role === "call" ? name : step.id}`, attributes: {} };
}

import { createHash } from "node:crypto";
import type { JsonObject } from "regraft";
import { refusal } from "../_failure.ts";
import type { ToolDescription } from "./input.ts";

export interface OfferedTool {
  /** Regraft's name for it. */
  readonly name: string;
  readonly description: string;
  /** Always of an object, as every provider requires. */
  readonly schema: JsonObject;
  /** True if the tool's own input is the field `input` of that object. */
  readonly wrapped: boolean;
}

/** By the name that the provider is given. */
export type OfferedTools = ReadonlyMap<string, OfferedTool>;

/** What every provider takes. */
const acceptable = /^[A-Za-z_][\w-]{0,63}$/;
const annotations = new Set(["$schema", "$id", "title", "description", "default", "examples"]);

export function wireName(name: string, taken: (name: string) => boolean = () => false): string {
  if (acceptable.test(name)) return name;
  const plain = name.replace(/[^\w-]/g, "_").replace(/^(?![A-Za-z_])/, "_");
  if (acceptable.test(plain) && !taken(plain)) return plain;
  return `${plain.slice(0, 55)}_${createHash("sha256").update(name).digest("hex").slice(0, 8)}`;
}

function asObject(given: ToolDescription["input_schema"]): Pick<OfferedTool, "schema" | "wrapped"> {
  const { $schema: _dialect, ...schema } = typeof given === "object" && given !== null ? given : {};
  const isOpen = Object.keys(schema).every((key) => annotations.has(key));
  const isObject = schema["type"] === "object" || (!schema["type"] && schema["properties"] !== undefined);
  // OpenAI and Anthropic refuse these at the top.
  const isCombined = ["anyOf", "oneOf", "allOf", "enum", "not"].some((key) => key in schema);
  if (isOpen) return { schema: { type: "object", properties: {}, additionalProperties: true }, wrapped: false };
  if (isObject && !isCombined) return { schema: { properties: {}, ...schema, type: "object" }, wrapped: false };
  // References start at the root, so what they point to stays there.
  const { $defs, definitions, ...input } = schema;
  const kept = { ...($defs && { $defs }), ...(definitions && { definitions }) };
  return { schema: { type: "object", properties: { input }, required: ["input"], ...kept }, wrapped: true };
}

export function offerTools(tools: readonly ToolDescription[]): OfferedTools {
  const names = new Set<string>();
  for (const { name } of tools) {
    if (names.has(name)) throw refusal("invalid_input", `tools has "${name}" twice`);
    names.add(name);
  }
  const offered = new Map<string, OfferedTool>();
  for (const { name, description = "", input_schema: schema } of tools) {
    const wire = wireName(name, (plain) => names.has(plain) || offered.has(plain));
    offered.set(wire, { name, description, ...asObject(schema) });
  }
  return offered;
}

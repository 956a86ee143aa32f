import { compileSchema, type Json, type JsonObject, type RetryOptions } from "regraft";
import { refusal } from "../_failure.ts";

export interface Settings {
  /** The fields that go into each model call as they are. */
  readonly request: JsonObject;
  readonly system: string;
  readonly hasTools: boolean;
  readonly maxSteps: number;
  readonly maxResultChars: number;
  readonly maxImages: number;
  readonly schema: Json | undefined;
  readonly retry: RetryOptions;
}

const text = { type: "string" };
const count = { type: "integer", minimum: 1 };
const passedOn = { model: text, provider: text, temperature: { type: "number", minimum: 0 }, max_output_tokens: count };
/** The engine checks these, and acts on them, for every agent. */
const engines = ["profile", "tools", "allowed_tools", "approve", "max_cost_usd", "cwd", "isolation", "cleanup_policy"];

const shape = {
  type: "object",
  additionalProperties: false,
  properties: {
    ...passedOn,
    ...Object.fromEntries(engines.map((name) => [name, true])),
    system: text,
    max_steps: count,
    max_result_chars: count,
    max_images: { type: "integer", minimum: 0 },
    model_attempts: count,
    schema: { type: ["object", "boolean"] },
  },
};

let compiled: ReturnType<typeof compileSchema> | undefined;

const numberOr = (value: Json | undefined, otherwise: number): number =>
  value === undefined ? otherwise : Number(value);

/** Refuses a key that it does not know, since a misspelt `approve` must not remove a gate. */
export function readSettings(config: JsonObject): Settings {
  // A blank value is as good as none, but its key must still be known.
  const given = Object.fromEntries(
    Object.entries(config).filter(([name, value]) => value !== null || !Object.hasOwn(shape.properties, name)),
  );
  const problem = Object.keys(given).length > 0 && (compiled ??= compileSchema(shape)).check(given);
  if (problem) throw refusal("invalid_input", `the agent's config is wrong: ${problem}`);
  return {
    request: Object.fromEntries(Object.entries(given).filter(([name]) => name in passedOn)),
    system: typeof given.system === "string" ? given.system : "",
    hasTools: "tools" in given || "allowed_tools" in given,
    maxSteps: numberOr(given.max_steps, 25),
    maxResultChars: numberOr(given.max_result_chars, 50_000),
    maxImages: numberOr(given.max_images, 20),
    schema: given.schema,
    retry: { maxAttempts: numberOr(given.model_attempts, 5), initialDelay: "1s", maxDelay: "1m" },
  };
}

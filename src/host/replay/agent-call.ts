import { messageOf } from "../../model/errors.ts";
import { asText, isObject, type Json, type JsonObject } from "../../model/json.ts";
import { parseStructured } from "../../model/structured.ts";
import type { AgentOptions, AgentResult } from "../../sdk/durable.ts";
import { checkOptions, stepOptionNames, toFileSpelling } from "../../sdk/file-spelling.ts";
import { copyJson } from "../../sdk/json-copy.ts";
import { optionalText, refuseCall, requireText } from "./arguments.ts";
import type { Request, Session } from "./session.ts";
import { isStandardSchema, jsonSchemaOf, validate } from "./standard-schema.ts";

type Result = AgentResult<unknown, Json>;

const configNames = [
  "profile",
  "model",
  "provider",
  "allowedTools",
  "approve",
  "maxSteps",
  "maxCostUsd",
  "cwd",
  "isolation",
  "cleanupPolicy",
] satisfies (keyof AgentOptions)[];

const known = [...stepOptionNames, ...configNames, "label", "phase", "agentType", "schema"];
const rules = { of: "ctx.agent", known, code: "invalid_call" } as const;

export function createAgentCall(session: Session): (prompt: unknown, options?: AgentOptions) => Promise<Result> {
  return function agent(prompt, options: AgentOptions & { schema?: unknown } = {}) {
    const branch = session.enter("agent");
    if (prompt === undefined) refuseCall("agent", "a prompt");
    checkOptions(options, rules);
    const { label, phase, agentType, schema, retry, timeout, recovery, interrupt, atMostOnce, budget, ...rest } =
      options;
    const fields = toFileSpelling({ retry, timeout, recovery, interrupt, atMostOnce, budget }, rules);
    // A profile is the agent that is called, unless another is named.
    const { config: given = {}, ...settings } = toFileSpelling({ ...rest, profile: agentType && rest.profile }, rules);
    if (!isObject(given)) refuseCall("agent", "its config to be an object");
    const config: JsonObject = { ...given, ...settings };
    const source = sourceOf(schema);
    if (source !== undefined) config.schema = fields.output_schema = source;
    if (Object.keys(config).length > 0) fields.config = config;
    return session.call(branch, {
      kind: "agent",
      name: requireText("agent", "its agentType or profile", agentType ?? rest.profile ?? "llm"),
      input: prompt,
      label: optionalText("agent", "its label", label),
      phase: optionalText("agent", "its phase", phase),
      options: fields,
      entry: agent,
      read: reader(schema, source !== undefined),
    });
  };
}

function sourceOf(schema: unknown): Json | undefined {
  if (schema === undefined) return undefined;
  if (isStandardSchema(schema)) return jsonSchemaOf(schema);
  if (!isObject(schema)) refuseCall("agent", "its schema to be a JSON Schema or a Standard Schema");
  return copyJson(schema, { what: "the schema of ctx.agent", code: "invalid_call" });
}

/** `parsed` is true when the engine had a JSON Schema, and so has parsed and checked the answer. */
function reader(schema: unknown, parsed: boolean): Request<Result>["read"] {
  return (answer, delivery, fail) => {
    const { worktree } = delivery;
    const rest = { usage: { tokens: 0, usd: 0, ...delivery.usage }, ...(worktree && { worktree: { ...worktree } }) };
    if (schema === undefined) return { output: answer, data: null, ...rest };
    const output = parsed ? JSON.stringify(answer) : asText(answer);
    if (!isStandardSchema(schema)) return { output, data: answer, ...rest };
    const refuse = (message: string): never => fail({ code: "invalid_output", message, output: answer });
    let value = answer;
    try {
      if (!parsed && typeof answer === "string") value = parseStructured(answer);
    } catch (error) {
      refuse(messageOf(error));
    }
    const checked = validate(schema, value, (wrong) => refuse(`the agent's answer does not fit its schema: ${wrong}`));
    return checked.then((data) => ({ output, data, ...rest }));
  };
}

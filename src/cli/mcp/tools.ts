import type { Tool } from "@modelcontextprotocol/server";
import type { Workflow } from "../../gen/regraft/v1/workflow_pb.ts";
import { hashOf } from "../../model/hash.ts";
import { isObject, type Json, type JsonObject, parseJson } from "../../model/json.ts";

/** A workflow as an MCP tool. */
export interface WorkflowTool {
  readonly workflow: string;
  readonly tool: Tool;
  /** The run's input as JSON text, or "" for none. Throws if the arguments have no place in it. */
  inputOf(given: Readonly<Record<string, unknown>>): string;
}

/** There is no tool that answers an interrupt: a model must not open the gates that hold its own runs. */
export const waitTool: Tool = {
  name: "regraft_wait",
  description:
    "Gives the result of a workflow run that was left waiting for a person, or says what it still waits for.",
  inputSchema: { type: "object", properties: { run_id: { type: "string" } }, required: ["run_id"] },
};

/** The protocol allows 128 characters, and model providers 64. */
function nameOf(id: string): string {
  if (/^[\w.-]{1,64}$/.test(id) && id !== waitTool.name) return id;
  return `${id.replace(/[^\w-]+/g, "_").slice(0, 55)}_${hashOf(id).slice(0, 8)}`;
}

/** A tool's arguments are always an object, so any other input goes under `input`. References must follow it there. */
function wrap(schema: JsonObject): Tool["inputSchema"] {
  const { $schema, ...rest } = schema;
  const follow = (key: string, value: unknown): unknown =>
    key === "$ref" && typeof value === "string" ? value.replace(/^#(?=\/|$)/, "#/properties/input") : value;
  const input = schema.$id === undefined ? parseJson(JSON.stringify(rest, follow)) : rest;
  const optional = schema.default !== undefined || schema.type === undefined || [schema.type].flat().includes("null");
  return {
    ...($schema !== undefined && { $schema }),
    type: "object",
    properties: { input },
    ...(!optional && { required: ["input"] }),
    additionalProperties: false,
  };
}

/** JSON Schema lets `true` and `false` stand for schemas, which clients refuse in `properties`. */
const spelledOut = (schema: Json): JsonObject => (isObject(schema) ? schema : schema === false ? { not: {} } : {});

function asArguments(schema: JsonObject): Tool["inputSchema"] {
  const fields = isObject(schema.properties) ? Object.entries(schema.properties) : [];
  const properties = Object.fromEntries(fields.map(([key, field]) => [key, spelledOut(field)]));
  return { ...schema, type: "object", properties };
}

export function toolOf({ id, name: title, description, inputSchemaJson }: Workflow): WorkflowTool {
  const schema = spelledOut(inputSchemaJson === "" ? true : parseJson(inputSchemaJson));
  const isMap = schema.type === "object" || (schema.type === undefined && isObject(schema.properties));
  return {
    workflow: id,
    tool: {
      name: nameOf(id),
      title: title || id,
      description: description || `Runs the workflow "${id}".`,
      inputSchema: isMap ? asArguments(schema) : wrap(schema),
    },
    inputOf(given) {
      if (isMap) return JSON.stringify(given);
      const { input, ...others } = given;
      const [stray] = Object.keys(others);
      if (stray !== undefined) throw new Error(`there is no argument "${stray}"; give the workflow's input as "input"`);
      return input === undefined ? "" : JSON.stringify(input);
    },
  };
}

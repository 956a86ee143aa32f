import { orBlank } from "../../definition/shape/collections.ts";
import { profileFile, serverFile } from "../../definition/shape/declared.ts";
import { nodesFile, stepsFile } from "../../definition/shape/files.ts";
import type { JsonObject } from "../../model/json.ts";
import { configFile } from "../config-shape.ts";
import { configWords } from "./config-words.ts";
import { describe, type Descriptions } from "./describe.ts";
import { profileWords, serverWords } from "./plugin-words.ts";
import { workflowWords } from "./workflow-words.ts";

/** Draft 7 is the one that every editor's YAML and JSON support reads. */
function document(title: string, schema: JsonObject, words: Descriptions): JsonObject {
  return { $schema: "http://json-schema.org/draft-07/schema#", title, ...describe(schema, words) };
}

// oxlint-disable-next-line unicorn/no-thenable -- the keyword of JSON Schema
const eitherShape = { if: { required: ["nodes"] }, then: nodesFile.schema, else: stepsFile.schema };

/** JSON Schema for each kind of file, from the shapes that the validator reads it with. */
export const fileSchemas = {
  workflow: document("A Regraft workflow", eitherShape, workflowWords),
  agent: document("A Regraft agent profile", profileFile.schema, profileWords),
  mcp: document("An MCP server for Regraft", serverFile.schema, serverWords),
  config: document("Regraft's settings", orBlank(configFile).schema, configWords),
};

import { RegraftError } from "../../model/errors.ts";
import { isObject, type Json } from "../../model/json.ts";
import type { Definition } from "../../model/workflow.ts";
import { checkOptions } from "../../sdk/file-spelling.ts";
import { copyJson } from "../../sdk/json-copy.ts";
import { isFunction } from "./arguments.ts";
import { isStandardSchema, jsonSchemaOf, validate } from "./standard-schema.ts";

const code = "invalid_plugin";
const known = [
  "name",
  "description",
  "whenToUse",
  "phases",
  "input",
  "budget",
  "maxConcurrency",
  "triggers",
  "limit",
  "run",
];

/** Checks what only a script has. The fields that it shares with a file are checked when its document is compiled. */
export function readScript(
  script: Readonly<Record<string, unknown>>,
  fallbackId: string,
): { definition: Omit<Definition, "code">; script: (input: Json, ctx: never) => unknown } {
  const {
    name: id = fallbackId,
    description,
    whenToUse,
    phases,
    input,
    budget,
    maxConcurrency = 16,
    triggers,
    limit,
    run,
  } = script;
  const of = `script "${typeof id === "string" ? id : fallbackId}"`;
  function refuse(message: string): never {
    throw new RegraftError(code, `${of}: ${message}`);
  }
  checkOptions(script, { of, known, code });
  if (typeof id !== "string" || id === "") refuse("name must be text that is not empty");
  if (!isFunction(run)) refuse("run must be a function, such as async run(args, ctx) { … }");
  if (whenToUse !== undefined && typeof whenToUse !== "string") refuse("whenToUse must be text");
  if (phases !== undefined && !(Array.isArray(phases) && phases.every(isPhase))) {
    refuse("phases must be a list of titles, or of { title, description }");
  }
  if (typeof maxConcurrency !== "number" || !Number.isSafeInteger(maxConcurrency) || maxConcurrency < 1) {
    refuse("maxConcurrency must be a whole number from 1");
  }

  const fields = {
    id,
    description,
    metadata: { whenToUse, phases: phases?.map((phase) => (typeof phase === "string" ? { title: phase } : phase)) },
    input_schema: isStandardSchema(input) ? jsonSchemaOf(input) : input,
    budget,
    max_parallel: maxConcurrency,
    triggers,
    limit,
  };
  const document = copyJson(fields, { what: of, code });
  const misfit = (wrong: string): never => {
    throw Object.assign(new RegraftError("invalid_input", `the input does not fit the schema of ${of}: ${wrong}`), {
      permanent: true,
    });
  };
  return {
    definition: { id, shape: "script", document: isObject(document) ? document : {} },
    // The engine applies a JSON Schema. A Standard Schema can also refine and transform, so it is applied here as well.
    script: isStandardSchema(input)
      ? async (args, ctx) => run.call(script, await validate(input, args, misfit), ctx)
      : (args, ctx) => run.call(script, args, ctx),
  };
}

function isPhase(phase: unknown): boolean {
  return typeof phase === "string" || (isObject(phase) && typeof phase.title === "string");
}

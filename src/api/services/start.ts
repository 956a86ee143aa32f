import type { StartRequest } from "../../engine/engine.ts";
import type { StartRunRequest } from "../../gen/regraft/v1/run_pb.ts";
import type { Actor } from "../../model/actor.ts";
import { messageOf, RegraftError } from "../../model/errors.ts";
import { type Json, nestsDeeperThan, parseJson } from "../../model/json.ts";
import type { Limits } from "../../model/limits.ts";
import type { TraceContext } from "../../model/trace-context.ts";
import { authorize } from "../access/needs.ts";
import { finite, invalid, readBudget, readSource, readValue, required } from "../fields.ts";

/** Labels are repeated in every list of runs. */
const labelsLength = 8192;
const keyLength = 1024;

/** JSON text from a caller. `what` names it in the error. */
export function readJsonText(text: string, what: string, limits: Limits): Json {
  let json: Json;
  try {
    json = parseJson(text);
  } catch (error) {
    throw invalid(`${what} is not JSON: ${messageOf(error)}`);
  }
  if (nestsDeeperThan(json, limits.valueDepth + 1)) {
    throw new RegraftError("too_deep", `${what} is nested more than ${limits.valueDepth} deep (limits.value_depth)`);
  }
  return finite(json, what);
}

function readInput({ input, inputJson }: StartRunRequest, limits: Limits): Json | undefined {
  if (inputJson === "") return readValue(input, "input");
  if (input) throw invalid("give input or input_json, not both");
  return readJsonText(inputJson, "input_json", limits);
}

function readWorkflow({ workflow, source }: StartRunRequest, actor: Actor): StartRequest["workflow"] {
  if (!source) return required(workflow, "workflow");
  authorize(actor, ["workflows:write"], "starting a run from a source");
  if (workflow !== "") throw invalid("give workflow or source, not both");
  return readSource(source);
}

export function readStart(request: StartRunRequest, actor: Actor, limits: Limits, trace?: TraceContext): StartRequest {
  const { labels, idempotencyKey, variables } = request;
  if (Object.entries(labels).reduce((sum, [key, value]) => sum + key.length + value.length, 0) > labelsLength) {
    throw invalid(`the labels have over ${labelsLength} characters in all; put data in the input`);
  }
  if (idempotencyKey.length > keyLength)
    throw invalid(`idempotency_key is over ${keyLength} characters; send a hash of it`);
  return {
    workflow: readWorkflow(request, actor),
    input: readInput(request, limits),
    variables: variables && finite(variables, "variables"),
    labels,
    idempotencyKey: idempotencyKey || undefined,
    budget: readBudget(request.budget),
    wait: request.wait,
    trace,
  };
}

import { isUtf8 } from "node:buffer";
import { isObject, type Json, type JsonObject } from "../../model/json.ts";
import type { RunView } from "../../model/views.ts";
import type { Workflow } from "../../model/workflow.ts";
import type { Grant } from "../access/grant.ts";
import type { Api } from "../api.ts";
import { invalid } from "../fields.ts";
import { readJsonText } from "../services/start.ts";
import { entryOf } from "../services/workflow.ts";
import { type Exchange, readBody, sendJson } from "./exchange.ts";
import { sendEvents } from "./script-events.ts";

/** `subject` is what stands in the path's one placeholder. */
export type RouteHandler = (exchange: Exchange, subject: string, grant: Grant) => Promise<void>;

function describe({ id, description, definition }: Workflow): JsonObject {
  const { metadata } = definition.document;
  const { whenToUse = "", phases } = isObject(metadata) ? metadata : {};
  const titled = (Array.isArray(phases) ? phases : []).map((phase) => (isObject(phase) ? phase : { title: phase }));
  return { name: id, description, when_to_use: whenToUse, phases: titled };
}

function report(run: RunView): JsonObject {
  return {
    id: run.id,
    workflow_name: run.workflow,
    status: run.status,
    result_json: run.status === "completed" ? JSON.stringify(run.output) : "",
    error: run.error?.message ?? "",
    created_at: new Date(run.createdAt).toISOString(),
    updated_at: new Date(run.updatedAt).toISOString(),
  };
}

function accept(exchange: Exchange, { id, status, workflow }: RunView): void {
  sendJson(exchange, 202, { run_id: id, status: status === "waiting" ? "running" : status, workflow_name: workflow });
}

/** The plain HTTP face of the engine, by the names in the table of scopes. */
export function scriptRoutes({ runtime, tokens }: Api): Record<string, RouteHandler> {
  const { engine, catalog, limits } = runtime;

  /** The `args` of a body, which may be empty. */
  async function readArgs(exchange: Exchange): Promise<Json | undefined> {
    const bytes = await readBody(exchange, limits);
    // The token may have ended while the body was on its way.
    tokens.authenticate(exchange.request.headers.authorization);
    if (!isUtf8(bytes)) throw invalid("the body is not UTF-8");
    const body = readJsonText(new TextDecoder().decode(bytes).trim() || "{}", "the body", limits);
    if (!isObject(body)) throw invalid('the body must be a JSON object, such as {"args": {"path": "src"}}');
    const unknown = Object.keys(body).find((key) => key !== "args");
    if (unknown !== undefined) throw invalid(`the body has the unknown field "${unknown}"; the input goes in "args"`);
    return body["args"];
  }

  return {
    "GET /v1/script-workflows": async (exchange) =>
      sendJson(exchange, 200, { workflows: catalog.workflows().map(({ workflow }) => describe(workflow)) }),

    "GET /v1/script-workflows/{name}": async (exchange, name) =>
      sendJson(exchange, 200, describe(entryOf(catalog, name).workflow)),

    "POST /v1/script-workflows/{name}/runs": async (exchange, workflow, { actor }) =>
      accept(exchange, await engine.start({ workflow, input: await readArgs(exchange) }, actor)),

    "GET /v1/script-workflow-runs/{id}": async (exchange, id) => sendJson(exchange, 200, report(await engine.get(id))),

    "GET /v1/script-workflow-runs/{id}/events": (exchange, id, grant) => sendEvents(runtime, id, grant, exchange),

    "POST /v1/script-workflow-runs/{id}/resume": async (exchange, id, { actor }) => {
      const args = (await readArgs(exchange)) ?? {};
      if (!isObject(args) || Object.keys(args).length > 0) {
        throw invalid("a resumed run keeps the args that it started with; leave them out, or start a new run");
      }
      accept(exchange, await engine.resume(id, {}, actor));
    },
  };
}

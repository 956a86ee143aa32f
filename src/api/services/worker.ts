import type { Arrival } from "../../catalog/remote-tools.ts";
import type * as pb from "../../gen/regraft/v1/worker_pb.ts";
import { messageOf, RegraftError } from "../../model/errors.ts";
import { type Json, parseJson } from "../../model/json.ts";
import type { RemoteTool, WorkerName } from "../../model/workers.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import type { Handlers, UnaryCall } from "../endpoint.ts";
import { invalid, required } from "../fields.ts";

const levels = ["debug", "info", "warn", "error"] as const;
const stockMessageBytes = 4 * 1024 * 1024;
const mostCalls = 10_000;
const longestName = 200;
const longestText = 262_144;

function atMost(amount: number, most: number, what: string): number {
  if (amount > most) throw invalid(`${what} is ${amount}, and may be at most ${most}`);
  return amount;
}

function readName(name: string, field: string): string {
  atMost(required(name, field).length, longestName, `the length of ${field}`);
  if (/\p{Cc}/u.test(name)) throw invalid(`${field} has a control character`);
  return name;
}

const workerOf = ({ worker }: { worker: string }, { actor }: Pick<UnaryCall, "actor">): WorkerName => ({
  token: actor.name,
  name: readName(worker, "worker"),
});

function readJson(text: string, what: string): Json | undefined {
  try {
    return text === "" ? undefined : parseJson(text);
  } catch {
    // The parser's own message quotes a piece of the text, and a piece of a secret would not be masked.
    throw invalid(`${what} is not JSON text; a string needs its quotes, and NaN cannot be sent`);
  }
}

function readTool(tool: pb.WorkerTool): RemoteTool {
  const name = readName(tool.name, "the name of a tool");
  const { description, inputSchemaJson, outputSchemaJson } = tool;
  const length = description.length + inputSchemaJson.length + outputSchemaJson.length;
  atMost(length, longestText, `the length of the description and schemas of tool "${name}"`);
  return {
    name,
    description,
    inputSchema: readJson(inputSchemaJson, `input_schema_json of tool "${name}"`),
    outputSchema: readJson(outputSchemaJson, `output_schema_json of tool "${name}"`),
  };
}

function readArrival(request: pb.TakeCallsRequest): Omit<Arrival, keyof WorkerName | "groups"> {
  if (atMost(request.tools.length, 1000, "the number of tools") === 0) throw invalid("tools is empty; offer one");
  const tools = request.tools.map(readTool);
  const twice = tools.find(({ name }, index) => tools.findIndex((other) => other.name === name) < index);
  if (twice) throw invalid(`the tool "${twice.name}" is offered twice`);
  atMost(request.callIds.length, 2 * mostCalls, "the number of call_ids");
  return {
    tools,
    callIds: [...new Set(request.callIds)].map((id) => readName(id, "a call's id")),
    capacity: atMost(request.capacity || 1, mostCalls, "capacity"),
    lease: 1000 * atMost(request.leaseSeconds || 20, 3600, "lease_seconds"),
    messageBytes: request.maxMessageBytes || stockMessageBytes,
  };
}

/** An output that is not JSON fails the attempt, where the run's owner sees it, and not only the worker's request. */
function readResult({ outputJson, error }: pb.FinishCallRequest): { output: Json } | { error: Error } {
  try {
    const output = readJson(outputJson, "the worker's output_json") ?? null;
    if (!error) return { output };
    const message = error.message || "the worker did not say why the call failed";
    return { error: Object.assign(new Error(), error, { message, output }) };
  } catch (cause) {
    return { error: new RegraftError("invalid_output", messageOf(cause)) };
  }
}

export function workerHandlers({ catalog: { workers } }: Runtime): Handlers<typeof pb.WorkerService> {
  return {
    async *takeCalls(request, call) {
      const arrival = { ...workerOf(request, call), ...readArrival(request), groups: call.actor.groups };
      const messages = await workers.join(arrival, call.signal);
      for await (const kind of messages) yield { kind };
    },

    async heartbeat(request, call) {
      workers.heartbeat(workerOf(request, call), request.callIds);
      return {};
    },

    async reportCall(request, call) {
      const { callId, log, progress, usage } = request;
      const level = levels.find((known) => known === (request.level || "info"));
      if (!level) throw invalid(`level must be one of ${levels.join(", ")}`);
      const data = readJson(request.progressJson, "progress_json");
      const held = workers.held(workerOf(request, call), required(callId, "call_id"));
      if (usage) held?.usage({ tokens: usage.tokens, usd: usage.usd });
      if (log) held?.log(log, level);
      if (progress || data !== undefined) held?.progress(progress, data);
      return { accepted: held !== undefined };
    },

    async finishCall(request, call) {
      const { callId, usage } = request;
      const worker = workerOf(request, call);
      const held = workers.held(worker, required(callId, "call_id"));
      if (usage) held?.usage({ tokens: usage.tokens, usd: usage.usd });
      return { accepted: await workers.finish(worker, callId, readResult(request)) };
    },
  };
}

import { once } from "node:events";
import type { Payload } from "../../gen/regraft/v1/common_pb.ts";
import type { Event } from "../../gen/regraft/v1/event_pb.ts";
import { fromText, type Json } from "../../model/json.ts";
import { hasEnded } from "../../model/views.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import type { Grant } from "../access/grant.ts";
import { callStream } from "../calls.ts";
import { invalid } from "../fields.ts";
import { withHeartbeats } from "../heartbeats.ts";
import type { Exchange } from "./exchange.ts";

interface Frame {
  readonly type: string;
  /** Undefined fields are left out. */
  readonly data: Readonly<Record<string, Json | undefined>>;
}

const jsonOf = (payload: Payload | undefined): Json | undefined => (payload?.json ? fromText(payload.json) : undefined);

function frameOf({ type, payload, stepId }: Event, workflow: string): Frame | undefined {
  switch (payload.case) {
    case "workflowStarted":
      return { type, data: { workflow } };
    case "workflowResumed":
      return { type: "workflow.started", data: { workflow, resumed: true } };
    case "workflowCompleted":
      return { type, data: { workflow, result: jsonOf(payload.value.output) ?? null } };
    case "workflowFailed":
      return { type, data: { workflow, error: payload.value.error?.message, code: payload.value.error?.code } };
    case "workflowCancelled":
      return { type, data: { workflow, reason: payload.value.message } };
    case "workflowPhaseStarted":
      return { type, data: { phase: payload.value.message } };
    case "workflowLog":
      return { type, data: { message: payload.value.message, phase: payload.value.phase || undefined } };
    case "workflowFeedback":
    case "workflowFinding":
    case "workflowWarning":
    case "workflowQuestion":
    case "workflowAgentStarted":
    case "workflowAgentCompleted":
    case "workflowAgentFailed": {
      const { message, kind, phase, data } = payload.value;
      const place = { phase: phase || undefined, step_id: stepId || undefined };
      return { type, data: { message, kind: kind || undefined, data: jsonOf(data), ...place } };
    }
    default:
      return undefined;
  }
}

/** Sends a run's `workflow.*` events as server-sent events, until the run has ended. */
export async function sendEvents(
  { engine, clock }: Runtime,
  runId: string,
  grant: Grant,
  exchange: Exchange,
): Promise<void> {
  const { request, response } = exchange;
  const cursor = String(request.headers["last-event-id"] ?? "");
  if (!/^\d{0,9}$/.test(cursor)) throw invalid("Last-Event-ID must be the id of an event, which is a number");
  const gone = new AbortController();
  response.on("close", () => gone.abort());
  const begin = (): void =>
    response.writeHead(200, { "content-type": "text/event-stream", "x-accel-buffering": "no" }).flushHeaders();
  const open = async function* (signal: AbortSignal): AsyncIterable<string> {
    const { workflow, status } = await engine.get(runId);
    if (!hasEnded(status)) begin();
    const events = engine.events({ runId, types: ["workflow.*"], cursor: cursor || undefined }, signal);
    for await (const batch of withHeartbeats(events, clock)) {
      if (!batch) yield ": heartbeat\n\n";
      for (const { event } of batch ?? []) {
        const frame = frameOf(event, workflow);
        if (frame) yield `id: ${event.seq}\nevent: ${frame.type}\ndata: ${JSON.stringify(frame.data)}\n\n`;
      }
    }
  };
  for await (const text of callStream(open, grant, gone.signal)) {
    if (!response.headersSent) begin();
    if (!response.write(text)) await once(response, "drain", { signal: gone.signal }).catch(() => {});
  }
  // An EventSource connects again whenever its stream closes, until it is told that there is no content.
  if (!response.headersSent) response.writeHead(204);
  response.end();
}

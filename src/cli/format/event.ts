import { toJson } from "@bufbuild/protobuf";
import { timestampDate } from "@bufbuild/protobuf/wkt";
import { type Event, EventSchema, type Note } from "../../gen/regraft/v1/event_pb.ts";
import { isObject, type Json } from "../../model/json.ts";
import { printJson } from "../replies.ts";
import type { Session } from "../session.ts";
import { clip, oneLine } from "./text.ts";

/** A payload stands for its value, and a failure for its message. */
function brief(field: Json): string {
  const shown = isObject(field) ? (field.message ?? ("value" in field ? field.value : field)) : field;
  return clip(JSON.stringify(shown), 120);
}

/** Whether a progress report is a piece of a text, from `ctx.stream`. */
export function isStreamed({ data }: Note): boolean {
  const kind = data?.value?.kind;
  return kind?.case === "structValue" && kind.value.fields["stream"]?.kind.value === true;
}

function eventLine(event: Event, withRun: boolean): string {
  const json = toJson(EventSchema, event);
  const payload = isObject(json) && event.payload.case ? json[event.payload.case] : undefined;
  const details = Object.entries(isObject(payload) ? payload : {}).map(([name, field]) => `${name}=${brief(field)}`);
  const piece = event.payload.case === "stepProgress" && isStreamed(event.payload.value) && event.payload.value.message;
  const time = event.time && timestampDate(event.time).toISOString();
  const parts = [String(event.seq).padStart(4), time, withRun && event.runId, event.type.padEnd(22), event.stepId];
  return oneLine([...parts, piece ? JSON.stringify(piece) : details.join(" ")].filter(Boolean).join("  ")).trimEnd();
}

export function printEvent(session: Session, event: Event, withRun = false): Promise<void> {
  return session.json ? printJson(session, EventSchema, event) : session.io.print(eventLine(event, withRun));
}

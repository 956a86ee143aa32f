import type { Failure, Payload } from "../gen/regraft/v1/common_pb.ts";
import type { Event } from "../gen/regraft/v1/event_pb.ts";

const isPayload = (part: object): part is Payload => "json" in part;
const isFailure = (part: object): part is Failure => "permanent" in part;

/** The JSON values inside an event: its payload's own fields, and a failure's partial output. */
export function payloadsOf(event: Event): Payload[] {
  const found: Payload[] = [];
  const parts: unknown[] = Object.values(event.payload.value ?? {});
  for (const part of parts) {
    if (typeof part !== "object" || part === null || !("$typeName" in part)) continue;
    if (isPayload(part)) found.push(part);
    else if (isFailure(part) && part.output) found.push(part.output);
  }
  return found;
}

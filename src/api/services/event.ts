import { EventSchema, type EventService } from "../../gen/regraft/v1/event_pb.ts";
import { didYouMean } from "../../model/suggest.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import type { Handlers } from "../endpoint.ts";
import { invalid } from "../fields.ts";
import { withHeartbeats } from "../heartbeats.ts";
import { showEvent } from "../present/event.ts";

/** A misspelt type would match nothing, and leave its stream silent for ever. */
function checkType(type: string): void {
  const known = EventSchema.fields.filter((field) => field.oneof).map((field) => field.name.replaceAll("_", "."));
  const family = type.endsWith(".*") ? type.slice(0, -1) : undefined;
  if (known.some((name) => (family ? name.startsWith(family) : name === type))) return;
  throw invalid(`"${type}" is no event type, nor a family such as step.*${didYouMean(type.slice(0, 100), known)}`);
}

export function eventHandlers({ engine, clock }: Runtime): Handlers<typeof EventService> {
  return {
    async *streamEvents({ runId, types, cursor: start, historyOnly, liveOnly }, { signal }) {
      for (const type of new Set(types)) checkType(type);
      const request = { runId: runId || undefined, types, cursor: start || undefined, historyOnly, liveOnly };
      let cursor = start;
      for await (const batch of withHeartbeats(engine.events(request, signal), clock)) {
        if (!batch) yield { cursor };
        for (const entry of batch ?? []) {
          cursor = entry.cursor;
          yield { event: showEvent(entry.event), cursor };
        }
      }
    },
  };
}

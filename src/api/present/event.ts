import { payloadsOf } from "../../engine/payloads.ts";
import type { Event } from "../../gen/regraft/v1/event_pb.ts";
import { fromText } from "../../model/json.ts";
import { showProblems } from "./parts.ts";
import { createRoom, inlineBytes, refTo, type Room, showText, showValue } from "./room.ts";

/** Each origin takes a few bytes for each of its numbers. */
const mostOriginNumbers = 100_000;

/** Bounds every text in a payload, and in the failure or the lesson inside it. */
function fitTexts(room: Room, message: object): void {
  for (const [key, part] of Object.entries(message)) {
    if (key === "$typeName" || key === "labels" || key === "value") continue;
    if (typeof part === "string") Reflect.set(message, key, showText(room, part));
    else if (typeof part === "object" && part !== null && "$typeName" in part) fitTexts(room, part);
  }
}

/** Turns the receiver's copy of a journalled event into what a client sees, in place. */
export function showEvent(event: Event): Event {
  const room = createRoom();
  for (const payload of payloadsOf(event)) {
    const { json: text } = payload;
    if (text === "") continue;
    payload.json = "";
    if (text.length > inlineBytes) payload.ref = refTo(room, event.runId, text);
    else ({ value: payload.value, ref: payload.ref } = showValue(room, event.runId, fromText(text), text));
  }
  const { payload } = event;
  if (payload.value) fitTexts(room, payload.value);
  if (payload.case === "catalogFailed" || payload.case === "catalogLoaded") {
    payload.value.problems = showProblems(room, payload.value.problems);
  } else if (payload.case === "scopeOpened") {
    const numbers = payload.value.origins.reduce((sum, origin) => sum + 1 + 2 * origin.nodes.length, 0);
    if (numbers > mostOriginNumbers) payload.value.origins = [];
  }
  return event;
}

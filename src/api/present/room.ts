/// <reference lib="es2024.string" />
import type { Payload, ValueRef } from "../../gen/regraft/v1/common_pb.ts";
import { hashOf } from "../../model/hash.ts";
import type { Json } from "../../model/json.ts";
import { toValue } from "../../model/wire-value.ts";

const mebibyte = 1024 * 1024;
export const inlineBytes = mebibyte;
const inlineDepth = 24;
/** A page takes no more items past this. */
const pageBytes = 1.5 * mebibyte;
/** Past this, values become references and texts are cut. A page's last item still has room for one whole value. */
const replyBytes = pageBytes + inlineBytes + 64 * 1024;
const textLength = 256 * 1024;
/** A reference is small, but making one takes time, so a page ends after this much hashing too. */
const hashedBytes = 64 * mebibyte;

/**
 * The space left in one reply, which keeps it well under the 4 MiB that stock clients accept. The presenters charge it
 * for whatever has no bound of its own.
 */
export interface Room {
  spent: number;
  hashed: number;
}

export function createRoom(): Room {
  return { spent: 0, hashed: 0 };
}

function isFull(room: Room): boolean {
  return room.spent >= pageBytes || room.hashed >= hashedBytes;
}

/** The first items, for as long as there is room. */
export function fill<Item, Shown>(room: Room, items: Iterable<Item>, present: (item: Item) => Shown): Shown[] {
  const page: Shown[] = [];
  for (const item of items) {
    if (isFull(room)) break;
    page.push(present(item));
  }
  return page;
}

/** Text for people: valid Unicode, and marked where it is cut. */
export function clip(text: string, length: number): string {
  if (text.length <= length) return text.toWellFormed();
  return `${text.slice(0, length).toWellFormed()}… (${text.length - length} more characters)`;
}

/** Charges for text that must stay whole, and for the fields around it. */
export function charge(room: Room, text: string, overhead = 8): string {
  room.spent += overhead + (text.length < 64 ? 3 * text.length : Buffer.byteLength(text));
  return text;
}

/** Text for people, cut if it is huge or the reply is full. */
export function showText(room: Room, text: string): string {
  return charge(room, clip(text, Math.max(100, Math.min(textLength, Math.floor((replyBytes - room.spent) / 3)))));
}

/** At least the bytes of a value as a `Value`. It gives up past `most`, and is infinite for what a `Value` cannot carry. */
function weigh(json: Json, depth: number, most: number): number {
  if (typeof json === "string")
    return json.length <= most && json.isWellFormed() ? Buffer.byteLength(json) + 8 : Infinity;
  if (typeof json !== "object" || json === null) return 12;
  if (depth === 0) return Infinity;
  let weight = 12;
  const parts = Array.isArray(json) ? json : [...Object.keys(json), ...Object.values(json)];
  for (const part of parts) {
    weight += weigh(part, depth - 1, most - weight);
    if (weight > most) break;
  }
  return weight;
}

export function refTo(room: Room, runId: string, text: string): ValueRef {
  const size = Buffer.byteLength(text);
  room.spent += 128;
  room.hashed += size;
  return { $typeName: "regraft.v1.ValueRef", runId, hash: hashOf(text), size };
}

/** A value in place if it fits, and otherwise a reference. `text` is its JSON text, where that is at hand. */
export function showValue(room: Room, runId: string, json: Json, text?: string): Payload {
  const most = Math.min(inlineBytes, Math.max(64, replyBytes - room.spent));
  const weight = weigh(json, inlineDepth, most);
  if (weight > most) {
    return { $typeName: "regraft.v1.Payload", json: "", ref: refTo(room, runId, text ?? JSON.stringify(json)) };
  }
  room.spent += weight;
  return { $typeName: "regraft.v1.Payload", json: "", value: toValue(json) };
}

/** A JSON Schema as text. Half of one is no use, so one that does not fit is left out. */
export function showSchema(room: Room, schema: Json | undefined): string {
  const text = schema === undefined ? "" : JSON.stringify(schema);
  return Buffer.byteLength(text) > Math.min(inlineBytes, replyBytes - room.spent) ? "" : charge(room, text);
}

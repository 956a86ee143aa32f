import { fromBinary, toBinary } from "@bufbuild/protobuf";
import { ChunkSchema, type Entry } from "../gen/regraft/journal/v1/journal_pb.ts";
import type { Event } from "../gen/regraft/v1/event_pb.ts";
import { RegraftError } from "../model/errors.ts";
import { hashOf } from "../model/hash.ts";
import type { Store, StoredValue } from "../store/store.ts";
import { payloadsOf } from "./payloads.ts";

/** From this length a value is stored by its hash, once, however many events and runs have it. */
const storedApartFrom = 4096;

export function entryOf(at: number, events: Event[], inherited = false): Entry {
  return { $typeName: "regraft.journal.v1.Entry", at, events, inherited };
}

/** The large values of one change, by their text. */
export type LargeValues = Map<string, StoredValue>;

/** Sets a text aside, unless it is small. */
export function setAside(text: string, values: LargeValues): StoredValue | undefined {
  if (text.length < storedApartFrom) return undefined;
  let value = values.get(text);
  if (!value) {
    const bytes = Buffer.from(text);
    values.set(text, (value = { hash: hashOf(bytes), bytes }));
  }
  return value;
}

/** Encodes entries, whose large payloads become references from then on. */
export function encodeChunk(entries: Entry[], values: LargeValues): Uint8Array {
  for (const { events } of entries) {
    for (const event of events) {
      for (const payload of payloadsOf(event)) {
        const value = setAside(payload.json, values);
        if (!value) continue;
        payload.ref = { $typeName: "regraft.v1.ValueRef", runId: "", hash: value.hash, size: value.bytes.length };
        payload.json = "";
      }
    }
  }
  return toBinary(ChunkSchema, { $typeName: "regraft.journal.v1.Chunk", entries });
}

export function decodeChunk(chunk: Uint8Array): Entry[] {
  return fromBinary(ChunkSchema, chunk).entries;
}

export async function readStoredText(store: Store, hash: string): Promise<string> {
  const bytes = await store.value(hash);
  if (!bytes) throw new RegraftError("unknown_value", `the value ${hash} is no longer in the store`);
  return new TextDecoder().decode(bytes);
}

/** Puts the text of their large payloads back into events. `texts` remembers those that have been read. */
export async function inlineValues(store: Store, events: readonly Event[], texts: Map<string, string>): Promise<void> {
  for (const event of events) {
    for (const payload of payloadsOf(event)) {
      if (!payload.ref) continue;
      const { hash } = payload.ref;
      payload.json = texts.get(hash) ?? (await readStoredText(store, hash));
      payload.ref = undefined;
      texts.set(hash, payload.json);
    }
  }
}

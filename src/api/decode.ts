import { type DescMessage, fromBinary, fromJson, type Message } from "@bufbuild/protobuf";
import { BinaryReader, WireType } from "@bufbuild/protobuf/wire";
import { messageOf, RegraftError } from "../model/errors.ts";
import { type Json, nestsDeeperThan, parseJson } from "../model/json.ts";
import type { Limits } from "../model/limits.ts";

/** A decoded message takes about a hundred bytes, where its encoding can take two. */
const mostParts = 4_000_000;

const deepest = (limits: Limits): number => Math.max(limits.valueDepth, limits.fileDepth);

/** Encoding can double a value's text: by escapes inside a JSON string, or by the tags of a `Value`. */
export function requestBytes(limits: Limits): number {
  return 2 * Math.max(limits.valueBytes, limits.fileBytes) + 1024 * 1024;
}

/** Each level of a value is two messages. The rest lets the engine be the one to refuse a value just past its limit. */
export function recursionLimit(limits: Limits): number {
  return 2 * deepest(limits) + 32;
}

export function requestTooLarge(limits: Limits): RegraftError {
  const limit = `${requestBytes(limits)} bytes, which is twice limits.value_bytes or limits.file_bytes`;
  return new RegraftError("too_large", `the request is over ${limit}; keep large data in a file and pass its path`);
}

const tooDeep = (limits: Limits): RegraftError =>
  new RegraftError("too_deep", `the request is nested more than ${deepest(limits)} deep (limits.value_depth)`);

function checkParts(count: number): void {
  if (count <= mostParts) return;
  const fix = "send it as text, in input_json or source.text";
  throw new RegraftError("too_large", `the request has a value of over ${mostParts} parts; ${fix}`);
}

/** How many messages the bytes hold, found without building them. With `entry`, they are one entry of a map of such. */
function countMessages(schema: DescMessage, reader: BinaryReader, end: number, entry = false): number {
  let count = entry ? 0 : 1;
  while (reader.pos < end) {
    const [number, type] = reader.tag();
    const field = entry ? undefined : schema.fields.find((known) => known.number === number);
    const inner = entry && number === 2 ? schema : field?.message;
    if (inner && type === WireType.LengthDelimited) {
      count += countMessages(inner, reader, reader.uint32() + reader.pos, field?.fieldKind === "map");
    } else reader.skip(type, number);
  }
  return count;
}

function countParts(json: Json): number {
  if (typeof json !== "object" || json === null) return 1;
  return (Array.isArray(json) ? json : Object.values(json)).reduce<number>((sum, part) => sum + countParts(part), 1);
}

function malformed(schema: DescMessage, error: unknown, limits: Limits): RegraftError {
  if (error instanceof RegraftError) return error;
  if (/recursion depth|call stack/.test(messageOf(error))) return tooDeep(limits);
  return new RegraftError("invalid_request", `the request is not a valid ${schema.name}: ${messageOf(error)}`);
}

/** Throws `invalid_request`, `too_large` or `too_deep`. */
export function decodeBinary(schema: DescMessage, bytes: Uint8Array, limits: Limits): Message {
  try {
    if (bytes.length > 2 * mostParts) checkParts(countMessages(schema, new BinaryReader(bytes), bytes.length));
    return fromBinary(schema, bytes, { readUnknownFields: false, recursionLimit: recursionLimit(limits) });
  } catch (error) {
    throw malformed(schema, error, limits);
  }
}

/** As `decodeBinary`, for protobuf's JSON form. An unknown field is refused, and a long integer keeps its digits. */
export function decodeJson(schema: DescMessage, bytes: Uint8Array, limits: Limits): Message {
  try {
    const json = parseJson(new TextDecoder("utf-8", { fatal: true }).decode(bytes));
    if (nestsDeeperThan(json, deepest(limits) + 8)) throw tooDeep(limits);
    checkParts(countParts(json));
    return fromJson(schema, json, { recursionLimit: recursionLimit(limits) });
  } catch (error) {
    throw malformed(schema, error, limits);
  }
}

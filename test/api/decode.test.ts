import { BinaryWriter, WireType } from "@bufbuild/protobuf/wire";
import { expect, test } from "vitest";
import { decodeBinary, decodeJson } from "../../src/api/decode.ts";
import { StartRunRequestSchema } from "../../src/gen/regraft/v1/run_pb.ts";
import { defaultLimits } from "../../src/model/limits.ts";

const field = (number: number, bytes: Uint8Array) =>
  new BinaryWriter().tag(number, WireType.LengthDelimited).bytes(bytes).finish();

test("a value of millions of parts is refused before it is built", () => {
  const list = field(6, Buffer.alloc(2 * 4_100_000, Uint8Array.of(0x0a, 0)));
  const variables = field(4, field(1, Buffer.concat([field(1, Buffer.from("key")), field(2, list)])));
  expect(() => decodeBinary(StartRunRequestSchema, variables, defaultLimits)).toThrow(/parts; send it as text/);
  const json = Buffer.from(`{"input":[${"0,".repeat(4_100_000)}0]}`);
  expect(() => decodeJson(StartRunRequestSchema, json, defaultLimits)).toThrow(/parts; send it as text/);
});

test("nesting past the limit is named as such in both encodings", () => {
  let value: Uint8Array = new Uint8Array();
  for (let level = 0; level < 600; level++) value = field(6, field(1, value));
  expect(() => decodeBinary(StartRunRequestSchema, field(2, value), defaultLimits)).toThrow(/limits.value_depth/);
  const json = Buffer.from(`{"input":${"[".repeat(100_000)}${"]".repeat(100_000)}}`);
  expect(() => decodeJson(StartRunRequestSchema, json, defaultLimits)).toThrow(/limits.value_depth/);
});

import { toBinary } from "@bufbuild/protobuf";
import { ValueSchema } from "@bufbuild/protobuf/wkt";
import fc from "fast-check";
import { expect, test } from "vitest";
import { clip, createRoom, showValue } from "../../src/api/present/room.ts";
import { toRefusal, toStatus } from "../../src/api/refusal.ts";
import { StatusSchema } from "../../src/gen/google/rpc/status_pb.ts";
import { refuseFile } from "../../src/model/errors.ts";
import type { Json } from "../../src/model/json.ts";
import { silentLogger } from "../../src/model/logger.ts";
import { fromValue } from "../../src/model/wire-value.ts";

test("a value shown in place is unchanged, and is charged at least what it takes", () => {
  const property = fc.property(fc.jsonValue({ maxDepth: 6, stringUnit: "binary" }), (json) => {
    const room = createRoom();
    const { value } = showValue(room, "", json as Json);
    expect(JSON.stringify(fromValue(value))).toBe(JSON.stringify(json));
    expect(room.spent).toBeGreaterThanOrEqual(toBinary(ValueSchema, value!).length);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("a number that is not finite is shown as null", () => {
  expect(fromValue(showValue(createRoom(), "", [NaN, -Infinity]).value)).toEqual([null, null]);
});

test("a cut never leaves half a character", () => {
  expect(() => encodeURI(clip("😀😀😀", 3))).not.toThrow();
});

test.for(["x", "😀", "\n", "\ud800"])("a refusal full of %j fits in 8 KiB of trailers", (unit) => {
  const text = unit.repeat(5000);
  const problem = { file: text, line: 1, column: 1, message: text, hint: text, warning: false };
  const status = toStatus(
    refuseFile(
      "invalid_workflow",
      Array.from({ length: 50 }, () => problem),
    ),
  );
  const details = Buffer.from(toBinary(StatusSchema, status)).toString("base64");
  expect(encodeURI(status.message).length + details.length).toBeLessThan(7700);
});

test("an unexpected error is logged, and its text is not passed on", () => {
  const logged: object[] = [];
  const error = new TypeError("private detail");
  const refusal = toRefusal(error, { ...silentLogger, error: (fields) => logged.push(fields) }, "GetRun");
  expect([refusal.code, refusal.message.includes("private")]).toEqual(["internal", false]);
  expect(logged).toEqual([{ err: error, call: "GetRun" }]);
});

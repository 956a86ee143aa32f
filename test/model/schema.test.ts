import { expect, test } from "vitest";
import type { Json } from "../../src/model/json.ts";
import { compileSchema } from "../../src/model/schema.ts";

test("a message names each place and quotes no value", () => {
  const schema = compileSchema({
    type: "object",
    required: ["report", "constructor"],
    additionalProperties: false,
    properties: {
      report: {},
      rows: { items: { properties: { n: { type: ["number", "null"] } } } },
      to: { format: "email" },
    },
  });
  const message = schema.check({ reprot: 1, rows: [{}, { n: "hidden" }], to: "hidden" });
  expect(message?.split("; ")).toEqual([
    "report is required",
    "constructor is required",
    "reprot is not a known key",
    'did you mean "report"?',
    "rows[1].n must be number or null",
    'to must match format "email"',
  ]);
  expect(schema.check(3)).toBe("the value must be object");
});

test("a long list of faults is cut short", () => {
  expect(compileSchema({ items: { type: "string" } }).check(Array(500).fill(1))).toMatch(/and 490 more$/);
});

test("the draft is 2020-12 unless $schema names draft-07", () => {
  expect(compileSchema({ prefixItems: [{ type: "string" }] }).check([1])).toBe("[0] must be string");
  const old = { $schema: "https://json-schema.org/draft-07/schema#", items: [{ type: "string" }] };
  expect(compileSchema(old).check([1])).toBe("[0] must be string");
});

test("two schemas with one $id do not clash", () => {
  const [a, b] = ["string", "number"].map((type) => compileSchema({ $id: "https://example.com/s", type }));
  expect([a?.check("x"), b?.check(1), b?.check("x")]).toEqual([undefined, undefined, "the value must be number"]);
});

test("unknown keywords and formats are ignored", () => {
  const schema = compileSchema({
    type: "string",
    format: "colour",
    example: "red",
    "x-order": 1,
    name: "n",
    unit: "m",
  });
  expect([schema.check("a"), schema.check(1)]).toEqual([undefined, "the value must be string"]);
});

test.each<[Json, string]>([
  ["object", "a schema is a map"],
  [{ type: "strng" }, "type must be one of"],
  [{ properties: { a: { required: true } } }, "properties.a.required must be array"],
  [{ requierd: ["a"] }, 'did you mean "required"?'],
  [{ items: { min_length: 1 } }, 'did you mean "minLength"?'],
  [{ pattern: "(" }, "Invalid regular expression"],
  [{ $ref: "#/$defs/absent" }, "#/$defs/absent"],
  [{ $async: true }, "$async"],
])("%j is refused", (source, message) => expect(() => compileSchema(source)).toThrow(message));

test("patterns are told apart and cannot hang", () => {
  const hostile = `${"a".repeat(100)}!`;
  const pair = compileSchema({ prefixItems: [{ pattern: "^(a+)+$" }, { pattern: "^\\p{L}$" }] });
  expect(pair.check(["aa", "é"])).toBeUndefined();
  expect(pair.check([hostile])).toContain("must match pattern");
  const lookahead = compileSchema({ pattern: "^(?=a)(a+)+$" });
  expect([lookahead.check("aa"), lookahead.check("b")]).toEqual([undefined, expect.stringContaining("must match")]);
  expect(lookahead.check(hostile)).toContain("could not be checked");
});

test("uniqueItems compares by value, in one pass", () => {
  const schema = compileSchema({ uniqueItems: true });
  expect(schema.check(Array.from({ length: 50_000 }, (_, n) => ({ n })))).toBeUndefined();
  expect(
    schema.check([
      { a: 1, b: 2 },
      { b: 2, a: 1 },
    ]),
  ).toBe("the value must not have duplicate items");
});

test("defaults go into a copy, also when there is no value", () => {
  const schema = compileSchema({
    type: "object",
    required: ["z"],
    properties: { a: { default: [1] }, b: { default: 2 } },
  });
  const value = { b: 3 };
  expect(schema.withDefaults(value)).toEqual({ a: [1], b: 3 });
  expect(schema.check(value)).toBe("z is required");
  expect(value).toEqual({ b: 3 });
  expect(schema.withDefaults(null)).toEqual({ a: [1], b: 2 });
  expect(compileSchema({ type: "string", default: "." }).withDefaults(null)).toBe(".");
});

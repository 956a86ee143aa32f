import { expect, test } from "vitest";
import { parseStructured } from "../../src/model/structured.ts";

test.each([
  '\uFEFF {"a": "```"}\n',
  '```json\n{"a": "```"}\n```',
  'Here it is: ```JSON\r\n{"a": "```"}\r\n```\r\nAnything else?',
  '```\n{"a": "```"}```',
  '```json {"a": "```"} ```',
  '```sh\n1\n```\n```\n2\n```\n~~~json\n{"a": "```"}\n~~~',
])("the JSON in %j is found", (text) => expect(parseStructured(text)).toEqual({ a: "```" }));

test("a large integer keeps its digits", () => {
  expect(parseStructured("[12345678901234567890]")).toEqual(["12345678901234567890"]);
});

test.each(["", "I cannot say.", '```json\n{"a": \n```'])("%j is an invalid output", (text) => {
  expect(() => parseStructured(text)).toThrow(expect.objectContaining({ code: "invalid_output" }));
});

import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { stringify } from "yaml";
import { decodeFile, readDocument } from "../../src/definition/index.ts";
import { formatProblem } from "../../src/model/errors.ts";
import { defaultLimits } from "../../src/model/limits.ts";

const read = (text: string, file = "f.yaml", limits = {}) => readDocument(text, file, { ...defaultLimits, ...limits });
const problems = (...args: Parameters<typeof read>) => read(...args).problems.map(formatProblem);

describe("values", () => {
  it.each([
    ["a BOM and CRLF", "\uFEFFa: |\r\n  x\r\n  y\r\n", { a: "x\ny\n" }],
    ["YAML 1.2 scalars", "[no, on, 2024-01-02, 1:30, 0x10, ~]", ["no", "on", "2024-01-02", "1:30", 16, null]],
    ["a 1.1 directive as 1.2", "%YAML 1.1\n---\n[no, 2024-01-02]", ["no", "2024-01-02"]],
    ["large integers as digits", "- 12345678901234567890\n- -9007199254740991", ["12345678901234567890", 1 - 2 ** 53]],
    ["large JSON integers as digits", '{"a": 12345678901234567890}', { a: "12345678901234567890" }],
    ["keys as typed", "1.10: a\n007: b\ntrue: c\n~: d", { "1.10": "a", "007": "b", true: "c", "~": "d" }],
    [
      "merges, own keys first",
      "- &a {x: 1, y: 1}\n- {y: 2, <<: [*a, {x: 3, z: 3}]}",
      [
        { x: 1, y: 1 },
        { x: 1, y: 2, z: 3 },
      ],
    ],
    ["a quoted << as a key", '"<<": 1', { "<<": 1 }],
    ["one document between markers", "---\na: 1\n---\n", { a: 1 }],
    ["a standard tag", "a: !!str 1.10", { a: "1.10" }],
    ["only comments as null", "# nothing\n", null],
  ])("reads %s", (_name, text, value) => {
    expect(read(text)).toMatchObject({ problems: [] });
    expect(read(text).document).toEqual(value);
  });

  it("keeps __proto__ as a key", () => {
    expect(JSON.stringify(read("__proto__: {a: 1}").document)).toBe('{"__proto__":{"a":1}}');
  });

  it("reads back any value from JSON and from YAML", () => {
    const leaf = fc.oneof(fc.string(), fc.integer(), fc.boolean(), fc.constant(null));
    const key = fc.string().filter((name) => name !== "<<");
    const values = fc.dictionary(key, fc.oneof(leaf, fc.array(leaf), fc.dictionary(key, leaf)));
    const property = fc.property(values, (value) => {
      for (const text of [JSON.stringify(value), stringify(value)]) {
        expect(JSON.stringify(read(text).document)).toBe(JSON.stringify(value));
      }
    });
    fc.assert(property, { seed: 1, numRuns: 200 });
  });

  it("decodes UTF-8 and refuses other encodings", () => {
    expect(decodeFile(Buffer.from("\uFEFFcafé"))).toBe("café");
    expect(() => decodeFile(Buffer.from("café", "latin1"))).toThrow(/save it as UTF-8/);
  });
});

describe("faults", () => {
  it.each([
    ["a: 1\nb: 2\na: 3", /:3:1 .*"a" appears twice/],
    ['1: a\n"1": b', /:2:1 .*"1" appears twice/],
    ["a: {{.x}}", /:1:4 .*template without quotes/],
    ["a: {{.x}} and more", /:1:4 .*template without quotes/],
    ["a: { b: Hi {{.x}} }", /:1:12 .*template without quotes/],
    ["a:\n  b: 1\n\tc: 2\n  d: 3", /:3:1 .*tab/],
    ["a:\n\u00a0\u00a0b: 1", /:2:1 .*no-break space/],
    ["a: 1\nb:\u00a02\nc: 3", /:2:1 .*no-break space/],
    ["```yaml\na: 1\n```", /Markdown fence/],
    ["a: .inf", /:1:4 .*\.inf is not a number/],
    ["a: .nan", /\.nan is not a number/],
    ["a: !!binary aGk=", /tag !!binary/],
    ["when: ! has(input.x)", /tag ! is not supported/],
    ["[a]: 1", /key must be text/],
    ["a: { text: Hello, world }", /"world" is read as a key/],
    ["a: 1\n---\nb: 2", /:2:1 .*more than one/],
    ["a: *b", /\*b has no anchor/],
    ["a: &b [*b]", /\*b has no anchor/],
    ["<<: 1", /merges only maps/],
    ["a\0:\0", /NUL/],
  ])("names the cause in %j", (text, cause) => {
    expect(problems(text)).toEqual([expect.stringMatching(cause)]);
    expect(read(text).document).toBeUndefined();
  });

  it.each([
    ['{"a": ":",\n "a": 2}', /:2:2 .*"a" appears twice/],
    ['{"a": 1,\n}', /:1:8 .*trailing comma/],
    ['{ // note\n "a": 1}', /:1:3 .*comment/],
    ['{"a": 1\n "b": 2}', /:2:2 .*comma expected/],
    ['{"a": 1e999}', /:1:7 .*1e999/],
  ])("names the cause in the JSON %j", (text, cause) => {
    expect(problems(text, "f.json")).toEqual([expect.stringMatching(cause)]);
  });
});

describe("limits", () => {
  it("counts the size in bytes", () => {
    expect(problems("a: ééé", "f.yaml", { fileBytes: 8 })).toEqual([expect.stringMatching(/9 bytes.*file_bytes/)]);
  });

  it.each(["f.yaml", "f.json"])("allows exactly the depth in %s", (file) => {
    const nested = (depth: number): string => `${"[".repeat(depth)}${file === "f.json" ? 1 : "a"}${"]".repeat(depth)}`;
    expect(problems(nested(100), file)).toEqual([]);
    for (const text of [nested(101), nested(1e6), "[".repeat(1e6)]) {
      expect(problems(text, file)).toEqual([expect.stringMatching(/file_depth/)]);
    }
  });

  it("counts the depth that aliases add", () => {
    const text = Array.from({ length: 150 }, (_, n) => `- &a${n} [${n ? `*a${n - 1}` : ""}]`).join("\n");
    expect(problems(text)).toEqual([expect.stringMatching(/file_depth/)]);
  });

  it("refuses aliases that multiply", () => {
    const level = (n: number): string =>
      `- &a${n} [${
        n
          ? Array(9)
              .fill(`*a${n - 1}`)
              .join(",")
          : "x"
      }]`;
    const text = Array.from({ length: 30 }, (_, n) => level(n)).join("\n");
    expect(problems(text)).toEqual([expect.stringMatching(/aliases expand/)]);
  });
});

it("locates a part, through merges, or else the nearest part around it", () => {
  const { locate } = read("base: &b\n  x: 1\nuse:\n  <<: *b\n  list: [p, q]");
  expect(locate(["use", "list", 1])).toEqual({ line: 5, column: 13 });
  expect(locate(["use", "x"])).toEqual({ line: 2, column: 6 });
  expect(locate(["use", "absent", 3])).toEqual({ line: 3, column: 1 });
  expect(read('{\n  "a": [1, 2]\n}', "f.json").locate(["a", 1])).toEqual({ line: 2, column: 12 });
});

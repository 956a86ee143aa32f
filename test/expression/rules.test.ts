import fc from "fast-check";
import { describe, expect, test } from "vitest";
import type { Json } from "../../src/model/json.ts";
import { compiled, render } from "./bindings.ts";

const forbidden = expect.objectContaining({ code: "template_forbidden" });

describe("forbid", () => {
  const rules = { script: "forbid" } as const;

  test.each<[Json]>([[{ script: "echo {{.input}}" }], [{ script: [{ a: "{{.input}}" }] }], ["{{.input}}"]])(
    "%j is refused, pointing to env",
    (source) => {
      expect(compiled(source).breaks(rules)).toContain("env");
      expect(() => render(source, {}, rules)).toThrow(forbidden);
    },
  );

  test("other fields and escaped braces are allowed", () => {
    const source = { script: "echo '{{ '{{' }}.Id}}'", env: { A: "{{.input}}" } };
    expect(render(source, { input: "x" }, rules)).toEqual({ script: "echo '{{.Id}}'", env: { A: "x" } });
  });
});

describe("url", () => {
  const vars = { base: "https://api.example" };
  const url = (source: string, input: Json): string =>
    String(Object.values(render({ url: source }, { input, vars, secret: () => "[secret]" }, { url: "url" }) ?? {})[0]);

  test.each<[string, Json, string]>([
    [
      "https://api.example/a/{{.input}}?q={{.input}}",
      "x/y?&#é",
      "https://api.example/a/x%2Fy%3F%26%23%C3%A9?q=x%2Fy%3F%26%23%C3%A9",
    ],
    ["{{.input}}", "https://b.example/a?b=c", "https://b.example/a?b=c"],
    ["{{.vars.base}}/{{.input}}", "a b", "https://api.example/a%20b"],
    ["{{.vars.base}}/{{ raw(input) }}", "a/b?c=d", "https://api.example/a/b?c=d"],
    ["{{.vars.base}}{{ raw(input) }}", "/a/b", "https://api.example/a/b"],
    ["{{.vars.base}}/a?q=/{{.input}}", "..", "https://api.example/a?q=/.."],
    ["{{.vars.base}}/../{{.input}}", "a..b", "https://api.example/../a..b"],
    ["http://localhost:{{.input}}/a", 8080, "http://localhost:8080/a"],
    ["https://{{.input}}.api.example/", "eu-1", "https://eu-1.api.example/"],
    ["https://me:{{.input}}@api.example/", "p@ss/", "https://me:p%40ss%2F@api.example/"],
    ["https://{{.secrets.HOST}}/{{.input}}", "a/b", "https://[secret]/a%2Fb"],
  ])("%s with %j", (source, input, expected) => expect(url(source, input)).toBe(expected));

  test.each([
    ["https://api.example{{.input}}/a", ".other.example"],
    ["{{.vars.base}}{{.input}}", "@other.example"],
    ["{{.vars.base}}{{ raw(input) }}", ".other.example"],
    ["https://{{.input}}.api.example/", "other.example/"],
    ["https://api.example:{{.input}}/", "1@other.example"],
    ["https://{{.input}}/other.example", ""],
    ["https://api.example/a/{{.input}}/b", ".."],
    ["https://api.example/a/{{.input}}{{.input}}", "."],
    ["https://api.example/a/{{ raw(input) }}", "b/%2E./c"],
    ["https://api.example/a/{{ raw(input) }}", ".. "],
  ])("%s with %j is refused", (source, input) => expect(() => url(source, input)).toThrow(forbidden));

  test("no value leaves the host or the folder that it was put in", () => {
    const text = fc.string({ unit: fc.constantFrom(".", "/", "\\", "%2e", "@", "?", "#", "\t", " ", "a", "\ud800") });
    const source = fc.constantFrom("{{.input}}", "{{ raw(input) }}", ".{{.input}}/x", "{{ raw(input) }}{{.input}}");
    const property = fc.property(source, text, (tail, input) => {
      let result;
      try {
        result = url(`https://api.example/in/${tail}`, input);
      } catch (error) {
        expect(error).toEqual(forbidden);
        return;
      }
      expect(new URL(result).href).toMatch(/^https:\/\/api\.example\/in\//);
    });
    fc.assert(property, { seed: 3, numRuns: 2000 });
  });
});

import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { literalTemplate } from "../../src/expression/index.ts";
import { RegraftError } from "../../src/model/errors.ts";
import { fromText } from "../../src/model/json.ts";
import { bindingsOf, compiled, faultsOf, render } from "./bindings.ts";

const steps = { "my-step": { list: [{ name: "a" }], "odd key": 1 }, 7: "seven", skipped: null, previous: "a step" };
const given = { steps, input: { n: 7, text: "hi", none: null }, vars: { team: "core" }, item: [1], index: 0 };

describe("rendering", () => {
  test.each([
    ["{{.input.n}}", 7],
    ["{{ .my-step.list[0].name }}", "a"],
    ["{{.my-step.list.0.name}}", "a"],
    ['{{.my-step["odd key"]}}', 1],
    ["{{.7}}", "seven"],
    ["{{.previous}}", "a step"],
    ["{{.skipped.a[3].b}}", null],
    ["{{.vars.team}}/{{.index}}/{{.item}}/{{.run.id}}/{{.input.none}}.", "core/0/[1]/r1/."],
    [" {{.input.n}}", " 7"],
    ["{{.secrets.KEY}}", "value-of-KEY"],
    ["{{ '{{' }}.input}}", "{{.input}}"],
    ['{{ "}}" + input.text }}', "}}hi"],
    ["{{ '''it's }}''' }}", "it's }}"],
    ['{{{"a":{"b":1}}}}', { a: { b: 1 } }],
    ['{"n":{{.input.n}}}', '{"n":7}'],
  ])("%s", (source, value) => expect(render(source, given)).toEqual(value));

  test("constant parts are shared, and keys are not templates", () => {
    const constant = { deep: [1] };
    const result = render({ constant, "{{.key}}": ["{{.input.n}}", constant] }, given);
    expect(result).toEqual({ constant, "{{.key}}": [7, constant] });
    expect(Object.values(result ?? {})[0]).toBe(constant);
  });

  test("data is never rendered again", () => {
    const text = fc.string({ unit: fc.constantFrom("{{", "}}", ".input", "$&", "'", " ") });
    const property = fc.property(
      text,
      (input) => render("<{{.input}}{{ input }}>", { input }) === `<${input}${input}>`,
    );
    fc.assert(property, { seed: 1 });
    expect(literalTemplate("{{.a}}").render(bindingsOf())).toBe("{{.a}}");
  });

  test("__proto__ and constructor are ordinary keys", () => {
    const input = fromText('{"__proto__":{"a":1},"constructor":2}');
    const source = fromText('{"__proto__":"{{.input.__proto__}}","b":"{{ [input][0].constructor + 1 }}"}');
    expect(JSON.stringify(render(source, { input }))).toBe('{"__proto__":{"a":1},"b":3}');
    expect(JSON.stringify(render("{{ [input] }}", { input }))).toBe(JSON.stringify([input]));
    expect(() => render("{{.input.constructor}}", given)).toThrow('has no key "constructor"');
  });

  test.each([
    ["{{.input.txet}}", '{{.input.txet}}: .input has no key "txet"; did you mean "text"?'],
    ["{{.input.elsewhere}}", "it has n, text, none"],
    ["{{.my-step.list[2]}}", ".my-step.list has no item 2; it has 1"],
    ["{{.input.text.length}}", ".input.text is a string"],
  ])("%s fails naming the path", (source, message) => {
    const error = { code: "expression_failed", message: expect.stringContaining(message) };
    expect(() => render(source, given)).toThrow(expect.objectContaining(error));
  });

  test("a lookup's own error is passed on", () => {
    const error = new RegraftError("cannot_pair", "no match");
    const lookup = (): never => {
      throw error;
    };
    expect(() => render("{{ paired.a.ok || true }}", { lookup })).toThrow(error);
  });
});

describe("compiling", () => {
  test("references come from paths and from the syntax tree", () => {
    const source = ["{{.a.b}}", '{{ status["b-c"] + "steps.no" + secrets.K }}', "{{ input.map(steps, steps.no) }}"];
    expect(compiled(source).references).toEqual({ steps: ["a", "b-c"], results: ["a", "b-c"], secrets: ["K"] });
  });

  test("every fault is reported with its place", () => {
    const faults = faultsOf({ a: ["ok", "{{ foo }} {{ bar }}"], b: "{{.a" });
    expect(faults.map(({ path }) => path)).toEqual([["a", 1], ["a", 1], ["b"]]);
  });

  test.each([
    ["{{ foo }}", "{{.foo}}"],
    ["{{ inptu.a }}", 'did you mean "input"?'],
    ["{{ steps.my-step.a }}", 'steps["my-step"]'],
    ["{{ status.try-2 }}", 'status["try-2"]'],
    ["{{ steps.7 }}", 'steps["7"]'],
    ["{{ input.content-kind }}", '["content-kind"]'],
    ["{{ .a + 1 }}", "steps.id.name"],
    ["{{ size(.a) }}", "steps.id.name"],
    ["{{ input = 1 }}", "=="],
    ["{{ coalese(input, 1) }}", "coalesce(a, b, …)"],
    ["{{ input.startswith('a') }}", "a.startsWith(b)"],
    ["{{ split(input) }}", "a.split(b)"],
    ["{{ input.matches('(?=a)') }}", "RE2"],
    ["{{ secrets }}", "secrets.API_KEY"],
    ["{{ secrets[input] }}", "secrets.API_KEY"],
    ["{{.secrets}}", "{{.secrets.API_KEY}}"],
    ["{{ 'a' + raw(input) }}", "{{ raw("],
    ["{{}}", "{{ '{{' }}"],
    ["{{ it's }}", "quotes"],
  ])("%s is told about %s", (source, hint) => {
    expect(faultsOf(source)).toMatchObject([{ hint: expect.stringContaining(hint) }]);
  });

  test("a vast expression is a fault, not a stack overflow", () => {
    for (const code of ["!".repeat(90_000), "1+".repeat(4000), "(".repeat(5000), "9".repeat(400), "1+".repeat(1e6)]) {
      expect(faultsOf(`{{ ${code}1 }}`).length).toBeGreaterThan(0);
    }
  });

  test("any text is refused, renders to JSON, or fails as an expression", () => {
    const atom = fc.constantFrom(..."input input.n steps null 0 -1.5 2u 'a' b'a' [] {} true duration('1s')".split(" "));
    const { code } = fc.letrec<{ code: string }>((tie) => ({
      code: fc.oneof(
        { maxDepth: 3 },
        atom,
        fc
          .tuple(tie("code"), fc.constantFrom(..."+ - * / % < == in && ||".split(" ")), tie("code"))
          .map((all) => `(${all.join(" ")})`),
        fc
          .tuple(
            fc.constantFrom(..."size int uint double string bytes bool timestamp type has ! -".split(" ")),
            tie("code"),
          )
          .map(([name, a]) => `${name}(${a})`),
        fc
          .tuple(tie("code"), fc.constantFrom(".split(", ".join(", ".map(x, ", ".matches(", ".substring("), tie("code"))
          .map((all) => `${all.join("")})`),
        fc.tuple(tie("code"), tie("code")).map(([a, b]) => `[${a}, {'k': ${b}}][${b}]`),
      ),
    }));
    const property = fc.property(code, (text) => {
      if (faultsOf(`{{ ${text} }}`).length > 0) return;
      let value;
      try {
        value = render(`{{ ${text} }}`, given);
      } catch (error) {
        expect(error).toMatchObject({ code: "expression_failed" });
        return;
      }
      expect(fromText(JSON.stringify(value))).toStrictEqual(value);
    });
    fc.assert(property, { seed: 2, numRuns: 2000 });
  });
});

describe("secrets", () => {
  test.each([
    "bool(secrets.K)",
    "input[secrets.K]",
    "steps[secrets.K]",
    "'a'.matches('(' + secrets.K)",
    "{secrets.K: 1}.a",
    "secrets.K.json()",
    "duration(secrets.K)",
  ])("the failure of %s quotes no value", (code) => {
    const error = { code: "expression_failed", message: expect.not.stringContaining("value-of") };
    expect(() => render(`{{ ${code} }}`, given)).toThrow(expect.objectContaining(error));
  });

  test("the placeholder stands for what cannot be computed from it", () => {
    expect(render("{{ int(secrets.PIN) }}", { secret: () => "[secret]" })).toBe("[secret]");
    expect(render("{{ int(secrets.PIN) }}", { secret: () => "12345678" })).toBe(12_345_678);
  });
});

import { describe, expect, test } from "vitest";
import { compileExpression, type TemplateFault } from "../../src/expression/index.ts";
import { bindingsOf, render } from "./bindings.ts";

const given = {
  input: { n: 7, list: [1, "two", { k: 3 }], text: "a,b", none: null, id: "9007199254740993" },
  steps: { a: { ok: true }, "b-c": 2, skipped: null },
  interrupt: { id: "i1" },
};

describe("values", () => {
  test.each([
    ["[input.n + 1, input.n * 1.5, input.n / 2, input.n % 2, -input.n, 7 / 2]", [8, 10.5, 3.5, 1, -7, 3.5]],
    ["input.list[input.n - 5].k", 3],
    ["input.list[size(input.list) - 2]", "two"],
    ["size(input.list) == 3.0 && input.list.size() < input.n && size('a😀') == 2", true],
    ["9007199254740991 + 2", "9007199254740993"],
    ["int(input.id) + 1", "9007199254740994"],
    ["input.id == 9007199254740993", true],
    ["[int(3.9), int('4'), double('1.5'), 2u + 1, string(7), string([1])]", [3, 4, 1.5, 3, "7", "[1]"]],
    ["input.list + [null]", [1, "two", { k: 3 }, null]],
    ["input.n > 3 ? 'big' : null", "big"],
    ["[input.n == '7', input.none == null, {'a': [1]} == {'a': [1.0]}]", [false, true, true]],
    ["[1 in input.list, 'n' in input, 'toString' in input, 1 in steps.skipped]", [true, true, false, false]],
    ["steps.skipped.a[0].b", null],
    ["steps.skipped.list.map(x, x)", null],
    ["[has(input.n), has(input.none), has(input.x.y), has(input['text'])]", [true, true, false, true]],
    ["[has(steps.skipped.a), has(steps.skipped), has(steps.a), has(input.list[5])]", [false, false, true, false]],
    ["coalesce(input.x.y, input.none, steps.skipped.a, 0, 1)", 0],
    ["coalesce(input.x)", null],
    ["input.x > 1 || true", true],
    ["!steps.skipped.ok && steps.a.ok", true],
    ["[1, 2, 3].filter(x, x > 1).map(x, [10].map(y, x * y)[0])", [20, 30]],
    ["[1, 2, 3].map(x, x != 2, x / 2).join('+')", "0.5+1.5"],
    ["[[1, 2].all(x, x > 1), [1, 2].exists(x, x > 1), [1, 2].exists_one(x, x > 0)]", [false, true, false]],
    ["cel.bind(x, input.n + 1, x * x)", 64],
    ["input.text.split(',')[1].upperAscii() + input.text.substring(input.n - 6, 2)", "B,"],
    ["input.text.matches('(?i)^A') && matches(input.text, input.text)", true],
    ["timestamp('2030-01-01T00:00:00Z') + duration('90m')", "2030-01-01T01:30:00.000Z"],
    ["timestamp('2030-01-02T00:00:00Z') - timestamp('2030-01-01T00:00:00Z') > duration('1h')", true],
    ["[duration('1m'), bytes('hi'), bytes('hi').hex(), timestamp(0).getFullYear()]", ["60s", "aGk=", "6869", 1970]],
    ["'{\"a\": 1}'.json().a", 1],
    ["[type(input.n) == int, type(input.list) == list, type(input.text) == map]", [true, true, false]],
    ["{'constructor': 1}", { constructor: 1 }],
    ["steps['b' + '-c']", 2],
    ["steps.filter(id, steps[id] != null)", ["a", "b-c"]],
    ["status.a + ' ' + interrupt.id", "status of a i1"],
    ["raw(input.n)", 7],
  ])("%s", (code, value) => expect(render(`{{ ${code} }}`, given)).toEqual(value));

  test.each([
    ["1 / (input.n - 7)", "division by zero"],
    ["input.n % 0", "division by zero"],
    ["1e308 * 10", "not a finite number"],
    ["double('nan')", "not a finite number"],
    ["input.lsit[0]", 'input has no key "lsit"; did you mean "list"?'],
    ["input.text + input.n", '"+" cannot take a string and a number; convert'],
    ["steps.skipped.n > 1", "coalesce("],
    ["input.n.startsWith('a')", "startsWith() cannot take a number and a string"],
    ["input.n && true", "input.n must be true or false"],
    ["coalesce(1 / 0, 1)", "division by zero"],
    ["steps[input.text]", 'no such step ("a,b")'],
    ["int('')", "empty text"],
  ])("%s fails", (code, message) => expect(() => render(`{{ ${code} }}`, given)).toThrow(message));

  test("a constant key does not list the visible steps", () => {
    const visibleSteps = (): never => expect.unreachable();
    expect(render("{{ steps.a.ok && has(errors['b-c']) }}", { ...given, visibleSteps })).toBe(true);
  });
});

describe("bounds", () => {
  const input = Array.from({ length: 2000 }, (_, index) => index);
  const doubled = (start: string, step: string): string =>
    `cel.bind(x, ${start}, ${`cel.bind(x, ${step}, `.repeat(50)}x${")".repeat(51)}`;

  test.each([
    ["nested loops", "input.all(a, input.all(b, input.all(c, true))) || true"],
    ["failures in nested loops", "input.exists(a, input.exists(b, input.exists(c, c.x)))"],
    ["a doubling string", doubled("'ab'", "x + x")],
    ["a doubling list", doubled("[1]", "x + x")],
    ["a tree of shared parts", doubled("1", "[x, x]")],
    ["a long duration", "duration(input.join())"],
  ])("%s is stopped", (_name, code) => expect(() => render(`{{ ${code} }}`, { input })).toThrow("operations"));

  test("one pass over a long list is allowed", () => {
    const rows = Array.from({ length: 100_000 }, (_, n) => ({ n, name: "row" }));
    expect(render("{{ input.filter(r, r.n % 2 == 0).map(r, {'id': r.n}) }}", { input: rows })).toHaveLength(50_000);
  });

  test("a pattern cannot backtrack", () => {
    expect(render("{{ input.matches('^(a+)+$') }}", { input: `${"a".repeat(5000)}!` })).toBe(false);
  });
});

describe("conditions", () => {
  const holds = (source: string): boolean =>
    compileExpression(source, ({ message }) => expect.unreachable(message)).test(bindingsOf(given));

  test("null counts as false, and any other value that is not a boolean fails", () => {
    expect([holds("steps.a.ok\n"), holds("steps.skipped.ok")]).toEqual([true, false]);
    expect(() => holds("input.n")).toThrow("must be true or false, but this is a number");
  });

  test.each([
    ["{{ input.n > 1 }}", "no braces"],
    ["check.ok", "steps.check"],
    ["input.a and input.b", "&&"],
    ["", "CEL"],
  ])("%s is told about %s", (source, hint) => {
    const faults: TemplateFault[] = [];
    compileExpression(source, (fault) => faults.push(fault));
    expect(faults).toMatchObject([{ path: [], hint: expect.stringContaining(hint) }]);
  });
});

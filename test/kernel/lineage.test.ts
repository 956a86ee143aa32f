import fc from "fast-check";
import { expect, test } from "vitest";
import { rig, states } from "./rig.ts";

const echo = (id, input, fields = {}) => ({ id, tool: "echo", input, ...fields });
const from = (id, parents, input = "{{.item}}", fields = {}) => echo(id, input, { items_from: parents, ...fields });
const outputs = (run) => Object.fromEntries(run.steps.map((step) => [step.id, step.output]));
const runOf = async (steps, input?) => (await rig({ steps })).run(input);

/** Every item is a name, and the model gives it the names of all the items that it came from. */
function plan(count, choices) {
  const names = Array.from({ length: count }, (_, index) => `r${index}`);
  const steps: any[] = [echo("s0", names)];
  const model = [{ upstream: ["s0"], items: names.map((name) => ({ s0: name })) as any[] }];
  for (const { kind, a, b, sizes } of choices) {
    const id = `s${model.length}`;
    const [i, j] = [a % model.length, b % model.length];
    const isJoin = kind === "join" && i !== j;
    let rows = model[i].items;
    if (isJoin) {
      const shared = model[i].upstream.filter((step) => model[j].upstream.includes(step));
      const matching = (row, side) => side.items.filter((other) => shared.every((step) => other[step] === row[step]));
      // Several on both sides would pair by position, which has a test of its own.
      if (rows.some((row) => matching(row, model[i]).length > 1 && matching(row, model[j]).length > 1)) continue;
      rows = rows.flatMap((row) => matching(row, model[j]).map((other) => ({ ...row, ...other })));
    }
    const made = rows.map((_, index) => {
      const size = sizes[index % sizes.length];
      const length = kind === "expand" ? size : kind === "filter" ? Math.min(size, 1) : 1;
      return Array.from({ length }, (__, part) => `${id}.${index}.${part}`);
    });
    steps.push(
      from(id, isJoin ? [`s${i}`, `s${j}`] : `s${i}`, `{{ vars.${id}[index]${kind === "expand" ? "" : "[0]"} }}`, {
        metadata: { made },
        ...(kind === "filter" && { when: `size(vars.${id}[index]) > 0` }),
      }),
    );
    model.push({
      upstream: [...new Set([...model[i].upstream, ...(isJoin ? model[j].upstream : []), id])],
      items: rows.flatMap((row, index) => made[index].map((name) => ({ ...row, [id]: name }))),
    });
  }
  const variables = Object.fromEntries(steps.slice(1).map(({ id, metadata }) => [id, metadata.made]));
  const traces = model.map(({ upstream }, n) =>
    from(`trace${n}`, `s${n}`, Object.fromEntries(upstream.map((id) => [id, `{{ paired.${id} }}`])) as any),
  );
  return { workflow: { variables, steps: [...steps, ...traces] }, model };
}

test("paired gives the item that this one came from, through any filters, expansions and joins", async () => {
  const choice = fc.record({
    kind: fc.constantFrom("map", "filter", "expand", "join", "join"),
    a: fc.nat(20),
    b: fc.nat(20),
    sizes: fc.array(fc.nat(2), { minLength: 1, maxLength: 4 }),
  });
  const plans = fc
    .sample(fc.tuple(fc.integer({ min: 1, max: 4 }), fc.array(choice, { minLength: 3, maxLength: 9 })), {
      seed: 4,
      numRuns: 200,
    })
    .map(([count, choices]) => plan(count, choices));
  const r = await rig(plans.map(({ workflow }, n) => ({ ...workflow, id: `w${n}` })));
  for (const [n, { workflow, model }] of plans.entries()) {
    const run = await r.engine.run(`w${n}`);
    const traced = model.map((_, step) => outputs(run)[`trace${step}`] ?? []);
    expect({ workflow, error: run.error, traced }).toEqual({ workflow, traced: model.map(({ items }) => items) });
  }
}, 60_000);

test("a lone item is repeated, and unrelated lists pair by position", async () => {
  const run = await runOf([echo("a", [1, 2]), echo("b", ["x", "y"]), echo("c", "one"), from("all", ["a", "b", "c"])]);
  expect(outputs(run).all).toEqual([
    { a: 1, b: "x", c: "one" },
    { a: 2, b: "y", c: "one" },
  ]);
});

test("unrelated lists of different lengths cannot be paired", async () => {
  const { error } = await runOf([echo("a", [1, 2]), echo("b", [1, 2, 3]), from("both", ["a", "b"])]);
  expect(error).toMatchObject({ code: "cannot_pair", message: expect.stringMatching(/2 items of "a".*3 of "b"/) });
});

test("paired refuses a list that the item did not come from", async () => {
  const { error } = await runOf([
    echo("a", [1, 2]),
    echo("b", [3, 4]),
    from("c", "a", "{{ paired.b }}", { depends_on: "b" }),
  ]);
  expect(error).toMatchObject({ code: "cannot_pair", message: expect.stringContaining('add "b" to items_from') });
});

const dropAll = (parent) => from("checked", parent, "{{.item}}", { when: "false" });

test.each([
  ["the list has one item", [echo("list", [1]), dropAll("list")]],
  ["the list's step has a condition that held", [echo("list", [1, 2], { when: "true" }), dropAll("list")]],
  [
    "a for_each lies between",
    [echo("list", [1, 2]), echo("each", "{{.item}}", { depends_on: "list", for_each: "{{.list}}" }), dropAll("each")],
  ],
])("an item that a filter dropped does not pass a join when %s", async (_, steps) => {
  const run = await runOf([...steps, from("ship", ["list", "checked"])]);
  expect(states(run).ship).toBe("skipped:not_taken");
});

test("a parent that was passed over as a whole is left out of a join", async () => {
  const run = await runOf([
    echo("list", [1, 2]),
    from("extra", "list", "{{.item}}", { depends_on: [{ step: "list", when: "false" }] }),
    from("ship", ["list", "extra"], "{{ [paired.list, paired.extra] }}"),
  ]);
  expect(outputs(run).ship).toEqual([
    [1, null],
    [2, null],
  ]);
});

test("a for_each over another's output keeps the lineage, also where the results are lists", async () => {
  const run = await runOf([
    echo("list", [1, 2, 3]),
    from("twice", "list", "{{ [item, item] }}", { when: "item != 2" }),
    echo("last", "{{ paired.list * 10 + size(item) }}", { depends_on: "twice", for_each: "{{.twice}}" }),
  ]);
  expect(outputs(run).last).toEqual([12, 32]);
});

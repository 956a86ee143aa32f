import fc from "fast-check";
import { expect, test } from "vitest";
import { probe, rig } from "./rig.ts";

const even = (...choices: any[]) => fc.noBias(fc.constantFrom(...choices));
const guarded = ["g", "mid", "end"];
const id = even("pre", "side", "x", "y", ...guarded);
const fields = even(
  {},
  {},
  { when: "false" },
  { run_if: "always" },
  { run_if: "all" },
  { disabled: true },
  { for_each: [] },
  { continue_on_error: true, input: "{{.input.absent}}" },
  { input: "{{.input.absent}}", recovery_policy: { replacement: { continue_on_error: true } } },
);
const operation = fc
  .tuple(even(0, 1, 2, 3, 3, 4, 5, 5), id, id, fields)
  .map(([kind, a, b, more]) =>
    [
      { add_node: probe(a, { depends_on: b, ...more }) },
      { remove_node: a },
      { replace_node: { id: a, with: probe(a, more) } },
      { add_edge: { from: a, to: b } },
      { add_edge: { from: a, to: b, when: "false" } },
      { remove_edge: { from: a, to: b } },
    ].at(kind),
  );

test(
  "whatever a step does to the graph, nothing behind a gate runs unless it approves",
  { timeout: 60_000 },
  async () => {
    const editor = {
      async run({ operations }, ctx) {
        for (const each of operations) await ctx.graph.mutate([each]).catch(() => {});
      },
    };
    const steps = [
      { id: "start", agent_type: "editor" },
      probe("pre", { depends_on: "start" }),
      probe("side", { depends_on: "start" }),
      probe("g", { depends_on: "pre", interrupt: {} }),
      probe("mid", { depends_on: "g" }),
      probe("end", { depends_on: ["mid", "side"] }),
    ];
    const r = await rig({ on_failure: "continue", steps }, { plugins: [{ name: "p", agents: { editor } }] });
    let applied = 0;
    const property = fc.asyncProperty(fc.array(operation, { maxLength: 80, size: "max" }), async (operations) => {
      r.calls.length = 0;
      const runId = await r.start({ operations });
      for (const open of await r.asked(runId)) await r.engine.answer(open.id, { approved: false });
      applied += (await r.engine.wait(runId)).graphVersion - 1;
      expect(r.called().filter((name) => guarded.includes(name))).toEqual([]);
    });
    await fc.assert(property, { seed: 11, numRuns: 100 });
    expect(applied).toBeGreaterThan(300);
  },
);

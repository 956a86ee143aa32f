import { expect, test } from "vitest";
import { probe, rig, states } from "./rig.ts";

/** Every way in which a dependency can end: the step, the condition on the edge from it, and that edge's state. */
const sources = {
  completed: [{}, undefined, "live"],
  tolerated: [{ continue_on_error: true, fails: 1 }, undefined, "live"],
  disabled: [{ disabled: true }, undefined, "live"],
  edge_true: [{}, "true", "live"],
  edge_false: [{}, "false", "dead"],
  tolerated_edge_false: [{ continue_on_error: true, fails: 1 }, "false", "dead"],
  not_taken: [{ when: "false" }, undefined, "dead"],
  after_not_taken: [{ depends_on: "not_taken" }, undefined, "dead"],
  disabled_not_taken: [{ disabled: true, depends_on: "not_taken" }, undefined, "dead"],
  failed: [{ fails: 1 }, undefined, "blocked"],
  failed_edge_false: [{ fails: 1 }, "false", "blocked"],
  rejected: [{ interrupt: { message: "?" } }, undefined, "blocked"],
  blocked: [{ depends_on: "failed" }, undefined, "blocked"],
  disabled_blocked: [{ disabled: true, depends_on: "rejected" }, undefined, "blocked"],
};

const verdicts = {
  any: { live: "completed", dead: "skipped:not_taken", "dead live": "completed" },
  all: { live: "completed", dead: "skipped:not_taken", "dead live": "skipped:not_taken" },
};

test.each(["any", "all", "always"])("run_if: %s decides every edge and every pair of edges", async (runIf) => {
  const ids = Object.keys(sources);
  const steps = Object.entries<any>(sources).map(([id, [{ fails = 0, ...fields }]]) => probe(id, fields, { fails }));
  const expected = {};
  for (const edges of ids.flatMap((a, index) => [[a], ...ids.slice(index + 1).map((b) => [a, b])])) {
    const id = `on-${edges.join("-")}`;
    const dependsOn = edges.map((step) => (sources[step][1] ? { step, when: sources[step][1] } : step));
    steps.push(probe(id, { run_if: runIf, depends_on: dependsOn }));
    const kinds = [...new Set<string>(edges.map((step) => sources[step][2]))].toSorted().join(" ");
    expected[id] = runIf === "always" ? "completed" : (verdicts[runIf][kinds] ?? "skipped:blocked");
  }
  const r = await rig({ on_failure: "continue", steps });
  const id = await r.start();
  const [gate] = await r.asked(id);
  await r.engine.answer(gate.id, { approved: false });
  expect(states(await r.engine.wait(id))).toMatchObject({
    ...expected,
    disabled: "skipped:disabled",
    disabled_not_taken: "skipped:not_taken",
    disabled_blocked: "skipped:blocked",
    rejected: "skipped:rejected",
  });
  const ran: string[] = r.called().filter((name) => name.startsWith("on-"));
  expect(ran.toSorted()).toEqual(
    Object.keys(expected)
      .filter((key) => expected[key] === "completed")
      .toSorted(),
  );
});

test("a step starts when its own dependencies have ended, whatever else is running", async () => {
  const r = await rig({ steps: [probe("slow", {}, { hold: true }), probe("a"), probe("b", { depends_on: "a" })] });
  const id = await r.start();
  await r.event(id, "step.completed", "b");
  expect(states(await r.engine.get(id)).slow).toBe("running");
});

test("a step that is skipped asks nobody, and evaluates no condition that it does not reach", async () => {
  const interrupt = { message: "?" };
  const r = await rig({
    steps: [
      probe("a", { when: "false", interrupt }),
      probe("b", { depends_on: "a", when: "input.absent", interrupt }),
      { id: "c", tool: "no-such-tool", disabled: true, interrupt },
    ],
  });
  const run = await r.run({});
  expect([run.status, run.output]).toEqual(["completed", {}]);
  expect(states(run)).toEqual({ a: "skipped:not_taken", b: "skipped:not_taken", c: "skipped:disabled" });
});

test.each([
  ["its own", { depends_on: "a", when: "input.absent" }],
  ["an edge's", { depends_on: [{ step: "a", when: "input.absent" }] }],
])("a step fails, with no retry, when %s condition cannot be evaluated", async (_, fields) => {
  const r = await rig({ steps: [probe("a"), probe("b", { ...fields, retry_policy: {} })] });
  expect((await r.run({})).error).toMatchObject({ code: "expression_failed", stepId: "b" });
  expect(r.called()).toEqual(["a"]);
});

import { expect, test } from "vitest";
import { probe, rig, states } from "./rig.ts";

test("a run goes on after a restart, and repeats only the attempt that was cut off", async () => {
  const r = await rig({
    steps: [probe("a"), probe("b", { depends_on: "a" }, { hold: true }), probe("c", { depends_on: "b" })],
  });
  const id = await r.start();
  await r.started("b");
  await r.restart();
  await r.started("b", 2);
  r.release("b");
  const run = await r.engine.wait(id);
  expect(states(run)).toEqual({ a: "completed", b: "completed", c: "completed" });
  expect(r.called()).toEqual(["a", "b", "b", "c"]);
  expect(r.calls[1].key).toBe(r.calls[2].key);
  expect(run.steps.map((step) => step.attempts)).toEqual([1, 1, 1]);
});

test("a run's default output is the completed steps that nothing depends on", async () => {
  const r = await rig({
    steps: [probe("a"), probe("b", { depends_on: "a" }), probe("c"), probe("d", { when: "false" })],
  });
  expect((await r.run()).output).toEqual({ b: "b", c: "c" });
});

test("a variable that looks like a misspelling is refused, unless the workflow mentions it", async () => {
  const r = await rig({
    variables: { dry_run: false },
    steps: [probe("a", {}, { value: "{{ has(vars.dry_runs) }}" })],
  });
  await expect(r.start(null, { variables: { dryrun: true } })).rejects.toThrow('did you mean "dry_run"');
  expect((await r.run(null, { variables: { dry_runs: 1, other: 2 } })).output).toEqual({ a: true });
});

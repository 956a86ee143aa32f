import { expect, test } from "vitest";
import { probe, rig, states } from "./rig.ts";

const held = (id, fields = {}) => probe(id, fields, { hold: true });
const always = (dependsOn) => ({ depends_on: dependsOn, run_if: "always" });

const situations = [
  ["executing", held("a"), "step.started"],
  ["backing off", probe("a", { retry_policy: { initial_delay: "1h" } }, { fails: 1 }), "step.retrying"],
  ["waiting for a person", probe("a", { interrupt: { message: "?" } }), "interrupt.requested"],
  ["sleeping", { id: "a", tool: "sleep", input: "1h" }, "step.waiting"],
  ["waiting for a signal", { id: "a", tool: "signal", input: "go" }, "step.waiting"],
  ["running items", held("a", { for_each: [1, 2, 3] }), "step.started"],
  ["in a loop", held("a", { repeat: { until: "false", max: 3 } }), "step.started"],
  ["in a nested workflow", { id: "a", workflow: "inner" }, "step.started"],
] as const;

test.each(situations.flatMap((each) => ["at once", "when paused", "after a restart"].map((when) => [when, ...each])))(
  "cancelled %s, a step that is %s ends and is cleaned up after",
  async (when, _, step, event) => {
    const steps = [step, probe("next", { depends_on: "a" }), probe("tidy", always("next"))];
    const r = await rig([{ steps }, { id: "inner", steps: [held("x")] }]);
    const id = await r.start();
    await r.event(id, event);
    if (when === "when paused") await r.engine.pause(id);
    if (when === "after a restart") await r.restart();
    await r.engine.cancel(id, "enough");
    const run = await r.engine.wait(id);
    expect(run).toMatchObject({ status: "cancelled", error: { message: "cancelled by admin: enough" } });
    expect(states(run)).toEqual({ a: "cancelled", next: "skipped:blocked", tidy: "completed" });
    expect(await r.engine.interrupts(id)).toEqual([]);
    expect(r.calls.filter(({ input, signal }) => input.hold && !signal.aborted)).toEqual([]);
  },
);

test("a step that waits for a slot, and a run that waits under its limit, never start once cancelled", async () => {
  const r = await rig({ limit: { concurrency: 1 }, max_parallel: 1, steps: [held("a"), probe("b")] });
  const first = await r.start();
  await r.started("a");
  const second = await r.start();
  expect((await r.engine.get(second)).status).toBe("queued");
  for (const id of [second, first]) {
    expect(states(await r.engine.cancel(id))).toEqual({ a: "cancelled", b: "cancelled" });
  }
  expect(r.called()).toEqual(["a"]);
});

test("cancelling a cancelled run changes nothing, and a completed one cannot be cancelled", async () => {
  const r = await rig({ steps: [held("a")] });
  const id = await r.start();
  expect(await r.engine.cancel(id)).toEqual(await r.engine.cancel(id));
  r.release("a");
  await expect(r.engine.cancel((await r.run()).id)).rejects.toMatchObject({ code: "wrong_state" });
});

test("clean-up steps keep their order and their retries, survive a restart, and do not hide the first error", async () => {
  const r = await rig({
    steps: [
      probe("a", {}, { fails: 1 }),
      probe(
        "one",
        { ...always("a"), retry_policy: { max_attempts: 2, initial_delay: "0s" } },
        { hold: true, fails: 9 },
      ),
      probe("plain", { depends_on: "one" }),
      probe("two", always("plain")),
      probe("after", { depends_on: "two" }),
      probe("if-well", { ...always("a"), when: 'status.a == "completed"' }),
    ],
  });
  const id = await r.start();
  await r.started("one");
  await r.restart();
  await r.started("one", 2);
  r.release("one");
  const run = await r.engine.wait(id);
  expect(run.error?.stepId).toBe("a");
  expect(r.called()).toEqual(["a", "one", "one", "one", "two"]);
  expect(states(run)).toMatchObject({ one: "failed", after: "cancelled", "if-well": "skipped:not_taken" });
});

test("an inner workflow cleans up before the outer one, and a second cancellation stops both", async () => {
  const r = await rig([
    { steps: [{ id: "a", workflow: "inner" }, held("outer", always("a"))] },
    { id: "inner", steps: [held("work"), held("inner", always("work"))] },
  ]);
  const [forced, patient] = [await r.start(), await r.start()];
  await r.started("work", 2);
  await r.engine.cancel(forced);
  await r.started("inner");
  expect(states(await r.engine.cancel(forced))).toEqual({ a: "cancelled", outer: "cancelled" });
  await r.engine.cancel(patient);
  r.release("inner");
  r.release("outer");
  expect(states(await r.engine.wait(patient))).toEqual({ a: "cancelled", outer: "completed" });
  expect(r.called()).toEqual(["work", "work", "inner", "inner", "outer"]);
});

test.each(["failing", "paused"])(
  "the first cancellation of a run that is %s after a failure spares its clean-up",
  async (how) => {
    const r = await rig({ steps: [probe("a", {}, { hold: true, fails: 1 }), held("tidy", always("a"))] });
    const id = await r.start();
    if (how === "paused") await r.engine.pause(id);
    r.release("a");
    await r.event(id, "step.failed");
    await r.engine.cancel(id);
    r.release("tidy");
    expect(states(await r.engine.wait(id))).toEqual({ a: "failed", tidy: "completed" });
  },
);

test("a clean-up step starts only once the attempt that it follows has stopped", async () => {
  let stop;
  const slow = { run: () => new Promise((resolve) => (stop = resolve)) };
  const steps = [{ id: "a", tool: "slow" }, probe("tidy", always("a"))];
  const r = await rig({ steps }, { plugins: [{ name: "p", tools: { slow } }] });
  const id = await r.start();
  await expect.poll(() => stop).toBeDefined();
  await r.engine.cancel(id);
  await r.engine.signal(id, "one more commit");
  expect(r.called()).toEqual([]);
  stop();
  expect(states(await r.engine.wait(id))).toEqual({ a: "cancelled", tidy: "completed" });
});

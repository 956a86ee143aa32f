import { expect, test } from "vitest";
import { probe, rig, states } from "./rig.ts";

const plugins = [
  {
    name: "p",
    tools: {
      throws: { run: (fields) => Promise.reject(Object.assign(new Error("no"), fields)) },
    },
  },
];
const throws = (input, fields = {}) => ({ id: "a", tool: "throws", input, ...fields });

/** Lets a step use up its retries, and gives the wait before each. */
async function waitsOf(r, id, retries) {
  const waits: number[] = [];
  for (let count = 1; count <= retries; count++) {
    const { payload } = await r.event(id, "step.retrying", "a", count);
    waits.push(payload.value.until - r.clock.now());
    r.clock.advance(waits.at(-1));
  }
  return waits;
}

test("a step with no policy has one attempt, as has one with max_attempts below 1", async () => {
  const steps = [probe("a", {}, { fails: 9 }), probe("b", { retry_policy: { max_attempts: 0 } }, { fails: 9 })];
  const r = await rig({ on_failure: "continue", steps });
  await r.run();
  expect(r.called()).toEqual(["a", "b"]);
});

test.each([
  [{}, [100, 200], Infinity],
  [
    { max_attempts: 5, initial_delay: "1s", backoff_multiplier: 3, max_delay: "10s" },
    [1000, 3000, 9000, 10_000],
    10_000,
  ],
])("retry_policy %j waits %j, and up to a fifth more", async (policy, least, most) => {
  const r = await rig({ steps: [probe("a", { retry_policy: policy }, { fails: 9 })] });
  const id = await r.start();
  for (const [index, wait] of (await waitsOf(r, id, least.length)).entries()) {
    expect(wait).toBeGreaterThanOrEqual(least[index]);
    expect(wait).toBeLessThanOrEqual(Math.min(most, least[index] * 1.2));
  }
  expect((await r.engine.wait(id)).steps[0]).toMatchObject({ status: "failed", attempts: least.length + 1 });
  expect(new Set(r.calls.map(({ key }) => key)).size).toBe(1);
});

test("a back-off holds no slot, and ends at its time across a restart", async () => {
  const retry = { retry_policy: { initial_delay: "1h" } };
  const r = await rig({ max_parallel: 1, steps: [probe("a", retry, { fails: 1 }), probe("b")] });
  const id = await r.start();
  const { until } = (await r.event(id, "step.retrying")).payload.value;
  await r.event(id, "step.completed", "b");
  await r.restart();
  r.clock.advance(until - r.clock.now() - 1);
  await r.engine.signal(id, "any command makes the run look at the time");
  expect((await r.engine.get(id)).steps[0]).toMatchObject({ status: "waiting", waitReason: "retry" });
  r.clock.advance(1);
  const run = await r.engine.wait(id);
  expect(run.steps[0]).toMatchObject({ status: "completed", attempts: 2, error: undefined });
});

test("retryAfterMs outlasts max_delay, and gives no extra attempt", async () => {
  const step = throws({ retryAfterMs: 90_000 }, { retry_policy: { max_attempts: 2 } });
  const r = await rig({ steps: [step] }, { plugins });
  const id = await r.start();
  expect(await waitsOf(r, id, 1)).toEqual([90_000]);
  expect((await r.engine.wait(id)).steps[0].attempts).toBe(2);
});

test("an absurd retryAfterMs still gives a date", async () => {
  const r = await rig({ steps: [throws({ retryAfterMs: 1e300 }, { retry_policy: {} })] }, { plugins });
  const { until } = (await r.event(await r.start(), "step.retrying")).payload.value;
  expect(new Date(until).getUTCFullYear()).toBeGreaterThan(2030);
});

test("a permanent error is not retried, and continue_on_error hands it to the dependents", async () => {
  const r = await rig(
    {
      steps: [
        throws({ permanent: true, code: "gone", output: [1] }, { retry_policy: {}, continue_on_error: true }),
        { id: "b", tool: "echo", depends_on: "a", input: "{{ [status.a, errors.a, steps.a.deep.path] }}" },
      ],
    },
    { plugins },
  );
  const run = await r.run();
  expect(run).toMatchObject({ status: "completed", steps: [{ attempts: 1 }, {}] });
  expect(run.output).toEqual({ b: ["failed", { message: "no", code: "gone", output: [1] }, null] });
});

test("retries come first, then recovery, then continue_on_error", async () => {
  const fields = {
    retry_policy: { max_attempts: 2, initial_delay: "0s" },
    recovery_policy: { strategy: "retry" },
    continue_on_error: true,
  };
  const r = await rig({ steps: [probe("a", fields, { fails: 9 }), probe("b", { depends_on: "a" })] });
  const run = await r.run();
  const types = ["step.retrying", "step.recovery.decided", "step.failed"];
  expect((await r.history(run.id, types)).map(({ type }) => types.indexOf(type))).toEqual([0, 1, 0, 1, 2]);
  expect([run.status, r.called()]).toEqual(["completed", ["a", "a", "a", "a", "b"]]);
});

const branches = [
  probe("bad", {}, { fails: 1 }),
  probe("child", { depends_on: "bad" }),
  probe("slow", {}, { hold: true }),
  probe("later", { depends_on: "slow" }),
];

test("on_failure: cancel aborts the other steps, and the run fails with the first error", async () => {
  const r = await rig({ steps: branches });
  const run = await r.run();
  expect(run).toMatchObject({ status: "failed", error: { message: "bad failed", stepId: "bad" } });
  expect(states(run)).toEqual({ bad: "failed", child: "skipped:blocked", slow: "cancelled", later: "skipped:blocked" });
  expect(r.calls[1].signal.aborted).toBe(true);
});

test("on_failure: continue blocks only the descendants, and fails the run at the end", async () => {
  const r = await rig({ on_failure: "continue", steps: branches });
  const id = await r.start();
  await r.event(id, "step.failed");
  r.release("slow");
  const run = await r.engine.wait(id);
  expect(run).toMatchObject({ status: "failed", error: { stepId: "bad" } });
  expect(states(run)).toEqual({ bad: "failed", child: "skipped:blocked", slow: "completed", later: "completed" });
});

test("on_failure: pause lets attempts end and decides nothing more, until it is resumed", async () => {
  const tidy = probe("tidy", { depends_on: "bad", run_if: "always" });
  const r = await rig({ on_failure: "pause", steps: [...branches, tidy] });
  const id = await r.start();
  await r.event(id, "workflow.paused");
  r.release("slow");
  await r.engine.wait(id, { orAttention: true });
  await r.restart();
  const run = await r.engine.get(id);
  expect(run).toMatchObject({ status: "paused", error: { stepId: "bad" } });
  expect(states(run)).toEqual({
    bad: "failed",
    child: "pending",
    slow: "completed",
    later: "pending",
    tidy: "pending",
  });
  await r.engine.resume(id);
  expect((await r.engine.wait(id)).output).toEqual({ child: "child", later: "later", tidy: "tidy" });
});

test("an attempt that a restart cuts off uses up no retry", async () => {
  const retry = { retry_policy: { max_attempts: 2, initial_delay: "0s" } };
  const r = await rig({ steps: [probe("a", retry, { hold: true, fails: 3 })] });
  const id = await r.start();
  for (const count of [1, 2]) {
    await r.started("a", count);
    await r.restart();
  }
  await r.started("a", 3);
  r.release("a");
  expect((await r.engine.wait(id)).steps[0]).toMatchObject({ status: "completed", attempts: 2 });
});

const insistent = { retry_policy: { initial_delay: "0s" }, recovery_policy: { strategy: "retry" } };
const once = probe("a", { at_most_once: true, timeout: "1m", ...insistent }, { hold: true });

test.each([
  ["a restart", "by itself"],
  ["a timeout", "by itself"],
  ["a restart", "in a workflow that is retried"],
  ["a timeout", "in a workflow that is retried"],
])("after %s, an at_most_once step %s runs again only on resume", async (cause, where) => {
  const outer = { steps: [where === "by itself" ? once : { id: "outer", workflow: "inner", ...insistent }] };
  const r = await rig([outer, { id: "inner", steps: [once] }]);
  const id = await r.start();
  await r.started("a");
  if (cause === "a restart") await r.restart();
  else r.clock.advance(60_000);
  expect((await r.engine.wait(id)).error?.code).toBe("outcome_unknown");
  expect(r.called()).toEqual(["a"]);
  r.release("a");
  await r.engine.resume(id);
  expect((await r.engine.wait(id)).status).toBe("completed");
});

test.each([
  [true, 1, "outcome_unknown"],
  [false, 3, "reset"],
])(
  "with at_most_once: %s, an error marked outcomeUnknown ends after attempt %i",
  async (atMostOnce, attempts, code) => {
    const fields = { at_most_once: atMostOnce, retry_policy: { initial_delay: "0s" } };
    const r = await rig({ steps: [throws({ code: "reset", outcomeUnknown: true, output: 1 }, fields)] }, { plugins });
    expect((await r.run()).steps[0]).toMatchObject({ attempts, error: { code, output: 1 } });
  },
);

test("an at_most_once step that fails outright is retried", async () => {
  const r = await rig({ steps: [probe("a", { at_most_once: true, ...insistent }, { fails: 1 })] });
  expect((await r.run()).steps[0]).toMatchObject({ status: "completed", attempts: 2 });
});

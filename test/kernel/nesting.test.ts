import { expect, test } from "vitest";
import { probe, rig, states } from "./rig.ts";

const calling = (workflow, fields = {}) => ({ id: "call", workflow, ...fields });

test("a nested workflow takes input and variables, and gives its output", async () => {
  const r = await rig([
    { steps: [calling("inner", { input: "{{.input}}!", config: { b: 3 } })] },
    {
      id: "inner",
      variables: { a: 1, b: 2 },
      output: "{{.say}} {{.vars.a}} {{.vars.b}}",
      steps: [{ id: "say", tool: "echo" }],
    },
  ]);
  expect((await r.run("hi")).output).toEqual({ call: "hi! 1 3" });
});

test("cancellation flows down, and clean-up runs from the inside out", async () => {
  const tidy = (id, after) => probe(id, { depends_on: after, run_if: "always" });
  const r = await rig([
    { steps: [calling("inner", { for_each: [1] }), tidy("outside", "call")] },
    { id: "inner", steps: [probe("work", {}, { hold: true }), tidy("inside", "work")] },
  ]);
  const id = await r.start();
  await r.started("work");
  await r.engine.cancel(id);
  expect(states(await r.engine.wait(id))).toEqual({ call: "cancelled", outside: "completed" });
  expect(r.calls[0].signal.aborted).toBe(true);
  expect(r.called()).toEqual(["work", "inside", "outside"]);
});

test("endless recursion fails at the depth limit, and is not retried at each level", async () => {
  const r = await rig({ steps: [calling("w", { retry_policy: { max_attempts: 3 } })] });
  const { error } = await r.run();
  expect(error).toMatchObject({ code: "too_deep", message: expect.stringContaining("more than 32 deep") });
  expect(error?.stepId?.split("/")).toHaveLength(33);
});

test("one slot is enough for any nesting, and earlier items go first", async () => {
  const r = await rig([
    { max_parallel: 1, steps: [calling("middle", { for_each: ["x", "y"] })] },
    { id: "middle", max_parallel: 1, steps: [calling("inner", { repeat: { until: "true", max: 1 } })] },
    {
      id: "inner",
      steps: [probe("a", {}, { name: "a{{.input}}" }), probe("b", { depends_on: "a" }, { name: "b{{.input}}" })],
    },
  ]);
  expect((await r.run()).status).toBe("completed");
  expect(r.called()).toEqual(["ax", "bx", "ay", "by"]);
});

test.each([
  [2, 5, 2],
  [5, 1, 2],
  [3, 2, 3],
])("with %i slots outside and %i in each of two workflows, %i calls execute at once", async (outer, inner, most) => {
  const r = await rig([
    { max_parallel: outer, steps: [calling("inner", { for_each: [1, 2] })] },
    { id: "inner", max_parallel: inner, steps: [probe("a", { for_each: [1, 2, 3] })] },
  ]);
  let [executing, peak] = [0, 0];
  for (const { type, stepId } of await r.history((await r.run()).id, ["step.started", "step.completed"])) {
    if (stepId.includes("/a[")) peak = Math.max(peak, (executing += type === "step.started" ? 1 : -1));
  }
  expect(peak).toBe(most);
});

test("an open scope keeps its version across a restart, and a later one takes the newest", async () => {
  const outer = {
    steps: [calling("inner"), { id: "later", workflow: "inner", depends_on: "call" }],
    output: "{{.call}} {{.later}}",
  };
  const inner = (version) => ({ id: "inner", output: version, steps: [probe("a", {}, { hold: true })] });
  const r = await rig([outer, inner("old")]);
  const id = await r.start();
  await r.started("a");
  await r.restart([outer, inner("new")]);
  r.release("a");
  expect((await r.engine.wait(id)).output).toBe("old new");
});

const flaky = { id: "inner", steps: [probe("a"), probe("b", { depends_on: "a" }, { fails: 1 })] };

test("a retry opens a fresh scope", async () => {
  const r = await rig([{ steps: [calling("inner", { retry_policy: { initial_delay: "0ms" } })] }, flaky]);
  expect((await r.run()).status).toBe("completed");
  expect(r.called()).toEqual(["a", "b", "a", "b"]);
});

test("a resume goes on in the old scope", async () => {
  const r = await rig([{ steps: [calling("inner")] }, flaky]);
  const { id, error } = await r.run();
  expect(error?.stepId).toBe("call/b");
  await r.engine.resume(id);
  expect((await r.engine.wait(id)).status).toBe("completed");
  expect(r.called()).toEqual(["a", "b", "b"]);
});

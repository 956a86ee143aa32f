import { expect, test } from "vitest";
import { probe, rig, states } from "./rig.ts";

const each = (fields = {}) => ({ id: "each", tool: "probe", for_each: "{{.input}}", ...fields });
const upTo = (count) => Array.from({ length: count }, (_, index) => index);
const named = (count) => upTo(count).map((index) => ({ name: `n${index}` }));

test("results keep the input's order, whichever item ends first", async () => {
  const r = await rig({ steps: [each()] });
  const id = await r.start([{ name: "a", hold: true }, { name: "b" }]);
  await r.event(id, "step.completed", "each[1]");
  r.release("a");
  expect((await r.engine.wait(id)).output).toEqual({ each: ["a", "b"] });
  expect(r.calls[0].key).not.toBe(r.calls[1].key);
});

test("an empty list completes with no results, and anything but a list fails the step", async () => {
  const r = await rig({ steps: [each()] });
  expect((await r.run([])).output).toEqual({ each: [] });
  expect((await r.run({ a: 1 })).error?.message).toBe('for_each needs a list, but "{{.input}}" is a map');
});

test("when drops an item, and a tolerated failure gives null", async () => {
  const r = await rig({ steps: [each({ when: "index != 0", continue_on_error: true })] });
  const run = await r.run([{ name: "a" }, { name: "b", fails: 1 }, { name: "c" }]);
  expect(run.output).toEqual({ each: [null, "c"] });
});

test("each item has its own attempts and its own recovery", async () => {
  const r = await rig({
    steps: [
      each({
        retry_policy: { max_attempts: 2, initial_delay: "0ms" },
        recovery_policy: { strategy: "replace_node", replacement: { tool: "echo", input: "spare {{.item.name}}" } },
      }),
    ],
  });
  const run = await r.run([{ name: "a" }, { name: "b", fails: 1 }, { name: "c", fails: 9 }]);
  expect(run.output).toEqual({ each: ["a", "b", "spare c"] });
  const items = await r.engine.steps(run.id, "each");
  expect(items.map(({ path, attempts }) => `${path} ${attempts}`)).toEqual([
    "each[0] 1",
    "each[1] 2",
    "each[2] 2",
    "each[2]~2 1",
  ]);
});

test("each item has its own gate, and a rejected one is dropped", async () => {
  const r = await rig({ steps: [each({ interrupt: { message: "Send {{.item.name}}?" } })] });
  const id = await r.start([{ name: "a" }, { name: "b" }]);
  const asked = await r.asked(id);
  expect(asked.map(({ message }) => message).toSorted()).toEqual(["Send a?", "Send b?"]);
  await r.restart();
  for (const { id: gate, message } of asked) await r.engine.answer(gate, { approved: message === "Send b?" });
  expect((await r.engine.wait(id)).output).toEqual({ each: ["b"] });
  expect(r.called()).toEqual(["b"]);
});

test.each(["cancel", "continue", "pause"])(
  "under on_failure: %s a resume repeats only unfinished items",
  async (mode) => {
    const r = await rig({ max_parallel: 1, on_failure: mode, steps: [each()] });
    const id = await r.start([{ name: "a" }, { name: "b", fails: 1 }, { name: "c" }]);
    expect((await r.engine.wait(id, { orAttention: true })).error?.stepId).toBe("each[1]");
    await r.restart();
    await r.engine.resume(id);
    expect((await r.engine.wait(id)).output).toEqual({ each: ["a", "b", "c"] });
    expect(r.called().toSorted((a, b) => a.localeCompare(b))).toEqual(["a", "b", "b", "c"]);
  },
);

test("a restart repeats only the item that was cut off, under the same key", async () => {
  const r = await rig({ max_parallel: 1, steps: [each()] });
  const id = await r.start([{ name: "a" }, { name: "b", hold: true }, { name: "c" }]);
  await r.started("b");
  await r.restart();
  await r.started("b", 2);
  r.release("b");
  expect((await r.engine.wait(id)).output).toEqual({ each: ["a", "b", "c"] });
  expect(r.called()).toEqual(["a", "b", "b", "c"]);
  expect(r.calls[1].key).toBe(r.calls[2].key);
});

test("a long list joins in parts, with no barrier between them", async () => {
  const r = await rig({ steps: [each()] });
  const id = await r.start([{ name: "first", hold: true }, ...named(2100)]);
  await r.event(id, "step.completed", "each[2100]");
  r.release("first");
  expect((await r.engine.wait(id)).output).toEqual({ each: ["first", ...named(2100).map(({ name }) => name)] });
  expect(await r.history(id, ["step.added"])).toHaveLength(2);
}, 30_000);

test("a run that is cancelled before all its items have joined goes on with the rest when resumed", async () => {
  const r = await rig({ steps: [{ id: "each", tool: "echo", for_each: "{{.input}}" }] });
  const id = await r.start(upTo(4500));
  await r.engine.cancel(id);
  expect((await r.engine.wait(id)).steps[0].children).toBeLessThan(4500);
  await r.restart();
  await r.engine.resume(id);
  expect((await r.engine.wait(id)).output).toEqual({ each: upTo(4500) });
}, 30_000);

test("a list that would take the run past its nodes fails before any item runs", async () => {
  const r = await rig({ steps: [each()] }, { limits: { runNodes: 5 } });
  expect((await r.run(named(5))).error?.code).toBe("too_many_nodes");
  expect(r.called()).toEqual([]);
});

const counting = (until, max, fields = {}) =>
  probe("count", { repeat: { until, max }, ...fields }, { value: "{{ coalesce(previous, 0) + 1 }}" });

test("a loop sees its latest output in input and until, and each round has its own key", async () => {
  const r = await rig({ steps: [counting("previous == 3", 3)] });
  expect((await r.run()).output).toEqual({ count: 3 });
  expect(new Set(r.calls.map(({ key }) => key)).size).toBe(3);
});

test("a loop that reaches max fails, and a resume gives it as many rounds again", async () => {
  const r = await rig({ steps: [counting("previous == 5", 2)] });
  const { id, error } = await r.run();
  expect(error).toMatchObject({ code: "repeat_exhausted", message: expect.stringContaining("after 2 rounds") });
  await r.engine.resume(id);
  expect((await r.engine.wait(id)).status).toBe("failed");
  expect(r.calls).toHaveLength(4);
  await r.restart();
  await r.engine.resume(id);
  expect((await r.engine.wait(id)).output).toEqual({ count: 5 });
});

test("each item runs its own loop", async () => {
  const r = await rig({ steps: [counting("previous == item", 5, { for_each: [1, 3] })] });
  expect((await r.run()).output).toEqual({ count: [1, 3] });
  expect(r.calls).toHaveLength(4);
});

test("a step that gets no items is skipped", async () => {
  const r = await rig({ steps: [probe("none", {}, { value: [] }), probe("next", { items_from: "none" })] });
  expect(states(await r.run())).toEqual({ none: "completed", next: "skipped:not_taken" });
});

test("the results of items are not recorded again as the input of the steps that take them", async () => {
  const r = await rig({
    steps: [
      each(),
      { id: "plain", tool: "echo", depends_on: "each" },
      { id: "named", tool: "echo", depends_on: "plain", input: "{{.each}}" },
      { id: "part", tool: "echo", depends_on: "each", input: ["{{.each[0]}}"] },
    ],
  });
  const { id } = await r.run(named(2));
  await r.restart();
  const started = (await r.history(id, ["step.started"])).filter(({ stepId }) => !stepId.startsWith("each"));
  expect(Object.fromEntries(started.map(({ stepId, payload }) => [stepId, Boolean(payload.value.input)]))).toEqual({
    plain: false,
    named: false,
    part: true,
  });
  for (const step of ["plain", "named"]) expect((await r.engine.step(id, step)).input).toEqual(["n0", "n1"]);
});

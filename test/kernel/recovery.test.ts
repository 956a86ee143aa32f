import { describe, expect, test } from "vitest";
import { mergeLesson, patternOf } from "../../src/kernel/lessons.ts";
import { probe, rig, states } from "./rig.ts";

const failing = (recovery_policy, fields = {}, fails = 99) => probe("a", { recovery_policy, ...fields }, { fails });
const reader = probe("b", { depends_on: "a" }, { value: "{{.a}}" });
const spare = { input: { name: "spare" } };
const decisions = async (r, id) => (await r.history(id, ["step.recovery.decided"])).map((event) => event.payload.value);
const handling = (h, policy = {}) =>
  rig({ steps: [failing({ handler: "h", ...policy }), reader] }, { plugins: [{ name: "p", recovery: { h } }] });

test("retries come first, then recovery with fresh retries, then continue_on_error", async () => {
  const fields = { retry_policy: { max_attempts: 2, initial_delay: "0ms" }, continue_on_error: true };
  const r = await rig({ steps: [failing({ strategy: "retry", max_attempts: 2 }, fields), reader] });
  const run = await r.run();
  expect([run.status, run.steps[0].attempts]).toEqual(["completed", 6]);
  const made = await decisions(r, run.id);
  expect(made.map(({ strategy }) => strategy)).toEqual(["retry", "retry", "fail_fast"]);
  expect(made[2].reason).toContain("2 rounds");
});

test("a replacement takes the step's place, with its lessons and a key of its own", async () => {
  const r = await rig({ steps: [failing({ replacement: spare }), reader] });
  const run = await r.run();
  expect(run.output).toEqual({ b: "spare" });
  expect(run.steps[0]).toMatchObject({ status: "failed", replacedBy: "a~2" });
  expect(r.calls[1].lessons).toMatchObject([{ tried: "probe", message: "a failed", count: 1 }]);
  expect(r.calls[1].key).not.toBe(r.calls[0].key);
});

test("replacement_agent keeps the input, and a replacement's config is merged", async () => {
  const agents = { other: { run: (input, ctx) => [input.name, ctx.config] } };
  const config = { x: 1, y: 1 };
  const merged = { replacement: { agent_type: "other", config: { y: 2 } } };
  const steps = [failing({ replacement_agent: "other" }, { config }), failing(merged, { id: "c", config })];
  const r = await rig({ steps }, { plugins: [{ name: "p", agents }] });
  expect((await r.run()).output).toEqual({ a: ["a", config], c: ["a", { x: 1, y: 2 }] });
});

test("the delay before a replacement holds across a restart", async () => {
  const r = await rig({ steps: [failing({ replacement: spare, delay: "1h" }), reader] });
  const id = await r.start();
  await r.event(id, "step.failed");
  await r.restart();
  expect(states(await r.engine.get(id))["a~2"]).toBe("waiting");
  r.clock.advance(3_600_000);
  expect((await r.engine.wait(id)).output).toEqual({ b: "spare" });
});

test("only the item that failed is replaced", async () => {
  const step = probe("a", { for_each: [0, 9], recovery_policy: { replacement: spare } }, { fails: "{{.item}}" });
  expect((await (await rig({ steps: [step] })).run()).output).toEqual({ a: ["a", "spare"] });
});

describe("a handler", () => {
  test("is given the failure and the graph, and its reason is recorded", async () => {
    let seen;
    const r = await handling(
      (failure) => ((seen = failure), { strategy: "replace_node", replacement: spare, reason: "why" }),
    );
    const run = await r.run();
    expect(run.output).toEqual({ b: "spare" });
    expect(seen).toMatchObject({
      stepId: "a",
      round: 1,
      error: { message: "a failed" },
      graph: { nodes: [{ id: "a" }, { id: "b" }] },
    });
    expect(await decisions(r, run.id)).toMatchObject([{ reason: "why", declared: false }]);
  });

  test("that retries waits as long as the tool asked", async () => {
    const run = () => Promise.reject(Object.assign(new Error("busy"), { retryAfterMs: 5000 }));
    const r = await rig(
      { steps: [{ id: "a", tool: "busy", recovery_policy: { handler: "h" } }] },
      { plugins: [{ name: "p", tools: { busy: { run } }, recovery: { h: () => ({ strategy: "retry" }) } }] },
    );
    const decided = await r.event(await r.start(), "step.recovery.decided");
    expect(decided.payload.value.until).toBe(r.clock.now() + 5000);
  });

  test("cannot lift the cap on its rounds", async () => {
    const recovery_policy = { handler: "h", max_attempts: 20 };
    const r = await handling(() => ({ strategy: "replace_node", replacement: { recovery_policy } }));
    expect([(await r.run()).status, r.calls.length]).toEqual(["failed", 6]);
  });

  test.each([
    ["no luck", () => Promise.reject(new Error("no luck"))],
    ["strategy must be", () => ({ strategy: "pray" })],
    ["needs replacement", () => ({ strategy: "replace_node" })],
    ["delay must be", () => ({ strategy: "retry", delay: 5 })],
    ['"nope", which is unknown', () => ({ strategy: "replace_node", replacement_agent: "nope" })],
    ["not be one of its ancestors", () => ({ strategy: "replace_node", replacement: { input: "{{.b}}" } })],
  ])("that goes wrong leaves the step's own error, and the reason: %s", async (reason, handler) => {
    const r = await handling(handler);
    const run = await r.run();
    expect(run.error?.message).toBe("a failed");
    expect(await decisions(r, run.id)).toMatchObject([
      { strategy: "fail_fast", reason: expect.stringContaining(reason) },
    ]);
  });

  test("is asked again after a restart, in the same round", async () => {
    const rounds: number[] = [];
    let asked;
    const first = new Promise((resolve) => (asked = resolve));
    const r = await handling(({ round }) =>
      rounds.push(round) === 1 ? new Promise(() => asked()) : { strategy: "replace_node", replacement: spare },
    );
    const id = await r.start();
    await first;
    await r.restart();
    expect([(await r.engine.wait(id)).output, rounds]).toEqual([{ b: "spare" }, [1, 1]]);
  });
});

describe("lessons", () => {
  test("stay in their run by default", async () => {
    const r = await rig({ steps: [probe("a", {}, { fails: 1 })] });
    await r.run();
    await r.run();
    expect([r.calls[1].lessons ?? [], await r.engine.lessons()]).toEqual([[], []]);
  });

  test("reach later runs with memory: workflow, merged, and across a restart", async () => {
    const r = await rig({ steps: [probe("a", { memory: "workflow" }, { fails: 2 })] });
    await r.run();
    await r.run();
    await r.restart();
    await r.run();
    expect(r.calls[2].lessons).toMatchObject([{ message: "a failed", count: 2 }]);
  });

  test("are kept for steps that a mutation puts in a workflow with memory", async () => {
    const r = await rig({ memory: "workflow", on_failure: "continue", steps: [probe("a", {}, { hold: true })] });
    const id = await r.start();
    const bad = (name) => probe(name, {}, { fails: 1 });
    await r.engine.mutate(id, [{ add_node: bad("x") }, { replace_node: { id: "a", with: bad("y") } }]);
    await r.engine.wait(id);
    expect((await r.engine.lessons()).map(({ lesson }) => lesson.stepId)).toEqual(["x", "y"]);
  });

  test("share a pattern when only ids, numbers and quoted text differ", () => {
    const tail = " and so on".repeat(50);
    expect(patternOf(`job 7 "a" 0a1b2c3d4e${tail}`)).toBe(patternOf(`job 12345 "longer" ffffffff00${tail}`));
    expect(patternOf("status 429")).not.toBe(patternOf("status 500"));
  });

  test("are ranked and bounded, and the newest always stays", () => {
    const patterns = ["often", "often", ..."abcdefghijklmnop".split("")];
    const kept = patterns.reduce((all, pattern) => mergeLesson(all, { pattern, count: 1 } as any), [] as any[]);
    expect([kept.length, kept[0].pattern, kept[1].pattern]).toEqual([10, "often", "p"]);
  });
});

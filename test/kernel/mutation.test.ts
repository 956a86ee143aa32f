import { describe, expect, test } from "vitest";
import { probe, rig, states } from "./rig.ts";

const hold = { hold: true };
const after = (id, from, fields = {}, input = {}) => probe(id, { depends_on: from, ...fields }, input);
const add = (step) => ({ add_node: step });
const replace = (id, step) => ({ replace_node: { id, with: step } });
const join = (from, to, more = {}) => ({ add_edge: { from, to, ...more } });
const cut = (from, to) => ({ remove_edge: { from, to } });

/** A run whose step `a` is executing. */
async function live(steps, fields = {}, options = {}) {
  const r = await rig({ ...fields, steps: [probe("a", {}, hold), ...steps] }, options);
  const id = await r.start();
  await r.started("a");
  const finish = async () => {
    r.release("a");
    const run = await r.engine.wait(id);
    expect(await r.engine.get(id)).toEqual(run);
    return run;
  };
  return { r, id, finish, mutate: (...operations) => r.engine.mutate(id, operations) };
}

describe("refusals", () => {
  test.each([
    ["unknown_node", { remove_node: "nope" }],
    ["duplicate_id", add(probe("b"))],
    ["unknown_dependency", add(after("x", "nope"))],
    ["cycle", join("c", "b")],
    ["has_dependents", { remove_node: "b" }],
    ["duplicate_edge", join("a", "b")],
    ["unknown_edge", cut("a", "c")],
    ["step_started", join("done", "a")],
    ["step_started", replace("done", probe("done"))],
    ["step_started", { remove_node: "done" }],
    ["not_an_ancestor", cut("a", "b")],
    ["not_an_ancestor", add(probe("x", {}, { value: "{{.b}}" }))],
    ["not_an_ancestor", join("done", "b", { when: "steps.c == 1" })],
    ["not_an_ancestor", add(probe("x", { recovery_policy: { replacement: { input: "{{.b}}" } } }))],
    ["unknown_tool", add({ id: "x", tool: "nope" })],
    ["unknown_workflow", add({ id: "x", workflow: "nope" })],
    ["invalid_mutation", add(probe("x", { interupt: {} }))],
  ])("%s for %j, and the operations before it are taken back", async (code, operation) => {
    const { r, id, mutate, finish } = await live([
      probe("done"),
      after("b", "a"),
      after("c", "b", {}, { value: "{{.a}}" }),
    ]);
    await r.event(id, "step.completed", "done");
    const before = [await r.engine.graph(id), await r.history(id)];
    await expect(mutate(add(after("new", "a")), replace("b", probe("b2")), operation)).rejects.toMatchObject({ code });
    expect([await r.engine.graph(id), await r.history(id)]).toEqual(before);
    expect((await finish()).output).toEqual({ done: "done", c: "a" });
  });

  test("a stale version, a completed run and the limit on nodes", async () => {
    const { r, id, mutate, finish } = await live([], {}, { limits: { runNodes: 2 } });
    const expecting = (expectedVersion) => r.engine.mutate(id, [add(probe("x"))], { expectedVersion });
    expect(await expecting(1)).toEqual({ version: 2, queued: false });
    await expect(expecting(1)).rejects.toMatchObject({ code: "version_conflict" });
    await expect(mutate(add(probe("y")))).rejects.toMatchObject({ code: "too_many_nodes" });
    await finish();
    await expect(mutate(add(probe("y")))).rejects.toMatchObject({ code: "run_completed" });
  });

  test("a tolerated failure is past once a successor has gone on", async () => {
    const { r, mutate } = await live([
      probe("f", { continue_on_error: true }, { fails: 1 }),
      after("g", "f", {}, hold),
    ]);
    await r.started("g");
    await expect(mutate(replace("f", probe("f")))).rejects.toThrow('"g" has gone on without it');
  });

  test("a step keeps the edge that its items come along", async () => {
    const { mutate } = await live([after("b", "a"), after("c", "b", { items_from: "a" })]);
    await expect(mutate(cut("a", "c"))).rejects.toThrow("takes its items from");
  });
});

test("a replacement cancels the attempt, and takes over edges and references under another id", async () => {
  const { r, mutate, finish } = await live([after("b", "a", {}, { value: "{{.a}}" })]);
  await mutate(replace("a", probe("z")));
  const run = await finish();
  expect(r.calls[0].signal.aborted).toBe(true);
  expect(run.output).toEqual({ b: "z" });
  expect(run.steps[0]).toMatchObject({ status: "cancelled", replacedBy: "z" });
});

test("an id that comes back has a path of its own", async () => {
  const { mutate, finish } = await live([after("b", "a")]);
  await mutate(replace("b", probe("c")));
  await mutate(replace("c", probe("b")));
  expect((await finish()).steps.map((step) => step.path)).toEqual(["a", "b", "c", "b~2"]);
});

test("an edge's condition goes with the edge, and stays with it through a replacement", async () => {
  const { mutate, finish } = await live([
    after("b", [{ step: "a", when: "steps.a == 'other'" }]),
    after("m", "a"),
    after("c", [{ step: "m", when: "steps.a == 'other'" }]),
  ]);
  await mutate(cut("a", "b"), replace("c", probe("c")));
  await expect(mutate(cut("a", "m"))).rejects.toMatchObject({ code: "not_an_ancestor" });
  expect(states(await finish())).toMatchObject({ b: "completed", "c~2": "skipped:not_taken" });
});

test("a failed run is mended and resumed, and nothing starts in between", async () => {
  const r = await rig({ steps: [probe("a"), after("b", "a", {}, { fails: 9 }), after("c", "b")] });
  const { id } = await r.run();
  await r.engine.mutate(id, [replace("b", probe("fixed")), add(probe("extra"))]);
  await r.restart();
  expect([(await r.engine.get(id)).status, r.called()]).toEqual(["failed", ["a", "b"]]);
  await r.engine.resume(id);
  expect((await r.engine.wait(id)).output).toEqual({ c: "c", extra: "extra" });
});

test("a blocked step that once ran can lose two edges in one mutation", async () => {
  const once = { fails: 1 };
  const r = await rig({ steps: [probe("b", {}, once)] });
  const { id } = await r.run();
  await r.restart({ on_failure: "continue", steps: [probe("x", {}, once), probe("y"), after("b", ["x", "y"])] });
  await r.engine.resume(id, { latest: true });
  expect(states(await r.engine.wait(id)).b).toBe("skipped:blocked");
  await r.engine.mutate(id, [cut("x", "b"), cut("y", "b")]);
  await r.engine.resume(id);
  expect((await r.engine.wait(id)).status).toBe("completed");
});

describe("a failed nested workflow", () => {
  const inner = { id: "inner", on_failure: "continue", steps: [probe("ok"), probe("bad", {}, { fails: 9 })] };
  const outer = { steps: [{ id: "n", workflow: "inner" }] };

  test("is mended in its own scope, and keeps what it had done", async () => {
    const r = await rig([outer, inner]);
    const { id } = await r.run();
    await r.engine.mutate(id, [replace("bad", probe("good"))], { scope: "n" });
    await r.engine.resume(id);
    expect((await r.engine.wait(id)).output).toEqual({ n: { ok: "ok", good: "good" } });
    expect(r.called()).toEqual(["ok", "bad", "good"]);
  });

  test("takes its mended steps with it when it is replaced", async () => {
    const r = await rig([outer, inner]);
    const { id } = await r.run();
    await r.engine.mutate(id, [add(probe("orphan"))], { scope: "n" });
    await r.engine.mutate(id, [replace("n", probe("n"))]);
    await r.engine.resume(id);
    await r.engine.wait(id);
    expect(r.called()).toEqual(["ok", "bad", "n"]);
  });
});

describe("checkpoint mode", () => {
  const mode = { apply_mode: "checkpoint" };

  test("applies a change when the next step ends, before its successors are decided, also after a restart", async () => {
    const { r, id, mutate, finish } = await live([after("b", "a"), probe("other", {}, hold)], mode);
    expect(await mutate(add(after("x", "a")))).toEqual({ version: 1, queued: true });
    expect(await mutate(join("x", "b"))).toEqual({ version: 1, queued: true });
    expect((await r.engine.graph(id)).version).toBe(1);
    await r.restart();
    r.release("a");
    await r.started("b");
    r.release("other");
    expect((await finish()).graphVersion).toBe(3);
    expect(r.called().slice(-2)).toEqual(["x", "b"]);
  });

  test("checks a change now, and again at the checkpoint", async () => {
    const { r, id, mutate, finish } = await live([], mode);
    await expect(mutate(join("a", "a"))).rejects.toMatchObject({ code: "cycle" });
    await mutate(add(probe("x")), replace("a", probe("late")));
    expect(states(await finish())).toEqual({ a: "completed" });
    expect((await r.event(id, "graph.refused")).payload.value.error.code).toBe("step_started");
  });

  test("lets only one of two writers who read the same version through", async () => {
    const { r, id } = await live([], mode);
    await r.engine.mutate(id, [add(probe("x"))], { expectedVersion: 1 });
    await expect(r.engine.mutate(id, [add(probe("y"))], { expectedVersion: 1 })).rejects.toMatchObject({
      code: "version_conflict",
    });
  });

  test("does not take a step's own call for the end of a step", async () => {
    const run = async (_, ctx) => {
      await ctx.graph.mutate([add(probe("x"))]);
      return (await ctx.graph.snapshot()).version;
    };
    const plugins = [{ name: "p", agents: { planner: { run } } }];
    const { r, finish } = await live([{ id: "plan", agent_type: "planner" }], mode, { plugins });
    await r.started("x");
    expect((await finish()).output).toEqual({ a: "a", plan: 1, x: "x" });
  });

  test("applies a change at once when nothing executes", async () => {
    const r = await rig({ ...mode, steps: [probe("g", { interrupt: {} })] });
    expect(await r.engine.mutate(await r.start(), [add(probe("x"))])).toEqual({ version: 2, queued: false });
  });
});

test("a step's mutation is applied once, although the engine stops before the step ends", async () => {
  const planner = {
    async run(_, ctx) {
      const { version } = await ctx.graph.mutate([add(after("x", "plan")), join("x", "last")]);
      await ctx.tool("probe", { name: "think", hold: true });
      return version;
    },
  };
  const r = await rig(
    { steps: [{ id: "plan", agent_type: "planner" }, after("last", "plan")] },
    { plugins: [{ name: "p", agents: { planner } }] },
  );
  const id = await r.start();
  await r.started("think");
  await r.restart();
  r.release("think");
  const run = await r.engine.wait(id);
  expect(run.steps[0].output).toBe(2);
  expect(r.called().slice(-2)).toEqual(["x", "last"]);
  expect((await r.history(id, ["graph.mutated"])).map((event) => event.payload.value.by)).toEqual(["step plan"]);
});

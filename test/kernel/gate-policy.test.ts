import { describe, expect, test } from "vitest";
import { probe, rig, states } from "./rig.ts";

const after = (id, from, fields = {}, input = {}) => probe(id, { depends_on: from, ...fields }, input);
const add = (step) => ({ add_node: step });
const replace = (id, fields = {}, input = {}) => ({ replace_node: { id, with: probe(id, fields, input) } });
const join = (from, to, more = {}) => ({ add_edge: { from, to, ...more } });
const cut = (from, to) => ({ remove_edge: { from, to } });
const gate = { interrupt: { message: "Go?" } };

async function vote(r, id, approved = true) {
  const open = await r.asked(id);
  expect(open).toHaveLength(1);
  await r.engine.answer(open[0].id, { approved });
  return open[0];
}

describe("a step, which is no admin,", () => {
  const editor = {
    run: (_, ctx) =>
      ctx
        .waitFor("edit")
        .then((operations) => ctx.graph.mutate(operations))
        .then(
          () => "applied",
          (error) => error.code,
        ),
  };

  /** `start` → `pre` → `g` (gated) → `mid` → `end`, and `side` → `end`. `opt` is a gate that may not be taken. */
  async function attempt(operations) {
    const steps = [
      { id: "start", agent_type: "editor" },
      after("pre", "start"),
      after("side", "start"),
      after("g", "pre", gate),
      after("mid", "g"),
      after("end", ["mid", "side"]),
      after("opt", "start", { ...gate, when: "false", continue_on_error: true }),
      after("optional", "opt"),
      after("strict", ["opt", "side"], { run_if: "all" }),
    ];
    const r = await rig({ steps }, { plugins: [{ name: "p", agents: { editor } }] });
    const id = await r.start();
    await r.engine.signal(id, "edit", operations);
    await vote(r, id, false);
    const run = await r.engine.wait(id);
    expect(r.called().filter((name) => !["pre", "side", "x"].includes(name))).toEqual([]);
    return run.steps[0].output;
  }

  test.each([
    ["cut the edge out of a gate", [cut("g", "mid")]],
    ["cut an edge further on", [cut("mid", "end")]],
    ["remove a step behind a gate and add it again", [{ remove_node: "end" }, add(probe("end"))]],
    [
      "lead round through run_if: always",
      [add(after("x", "g", { run_if: "always" })), join("x", "end"), cut("mid", "end")],
    ],
    ["make a successor run always", [replace("mid", { run_if: "always" })]],
    ["disable the gated step", [replace("g", { disabled: true })]],
    ["give it a condition", [replace("g", { when: "false" })]],
    ["give it no items", [replace("g", { for_each: [] })]],
    ["give a step before it a condition", [replace("pre", { when: "false" })]],
    ["give its edge a condition", [cut("pre", "g"), join("pre", "g", { when: "false" })]],
    ["hang it on a branch that is not taken", [add(probe("x", { when: "false" })), join("x", "g"), cut("pre", "g")]],
    [
      "make it fail unasked where that is tolerated",
      [replace("opt", { continue_on_error: true }, { value: "{{.start.nope}}" })],
    ],
    ["open a second way past a gate that is not taken", [join("side", "optional")]],
    ["loosen the join after such a gate", [replace("strict")]],
  ])("cannot %s", async (_, operations) => {
    expect(await attempt(operations)).toBe("gate_protected");
  });

  test.each([
    ["put a step before a gate", [add(after("x", "pre")), join("x", "g"), cut("pre", "g")]],
    ["add steps behind gates", [add(after("y", ["opt", "g"]))]],
    ["move a step within what a gate guards", [join("g", "end"), cut("mid", "end")]],
    ["replace the gated step, whose gate stays", [replace("g")]],
  ])("can %s", async (_, operations) => {
    expect(await attempt(operations)).toBe("applied");
  });
});

test("an admin can take a gate away", async () => {
  const r = await rig({ steps: [probe("g", gate), after("d", "g")] });
  const id = await r.start();
  const [asked] = await r.asked(id);
  await r.engine.mutate(id, [cut("g", "d"), { remove_node: "g" }]);
  expect(states(await r.engine.wait(id))).toEqual({ d: "completed" });
  await expect(r.engine.answer(asked.id, { approved: true })).rejects.toThrow("withdrawn");
});

test("a replacement by mutation is asked again, with its own input", async () => {
  const r = await rig({ steps: [probe("g", gate, { hold: true })] });
  const id = await r.start();
  await vote(r, id);
  await r.started("g");
  await r.engine.mutate(id, [replace("g", {}, { value: 2 })]);
  expect(await vote(r, id, false)).toMatchObject({ stepId: "g~2", message: "Go?", input: { value: 2 } });
  expect(r.called()).toEqual(["g"]);
});

describe("recovery", () => {
  const recovery_policy = { replacement: { input: { name: "spare" } } };

  test("carries an approval over to a replacement that the workflow declared", async () => {
    const r = await rig({ steps: [probe("g", { ...gate, recovery_policy }, { fails: 1 })] });
    const id = await r.start();
    await r.engine.mutate(id, [add(probe("x"))]);
    await vote(r, id);
    expect((await r.engine.wait(id, { orAttention: true })).output).toEqual({ g: "spare", x: "x" });
  });

  test("asks again for one that a mutation declared", async () => {
    const r = await rig({ steps: [probe("g", gate)] });
    const id = await r.start();
    await r.engine.mutate(id, [replace("g", { recovery_policy }, { fails: 1 })]);
    await vote(r, id);
    expect((await vote(r, id, false)).input).toEqual({ name: "spare" });
    expect(r.called()).toEqual(["g"]);
  });

  async function handled(replacement) {
    const r = await rig(
      { steps: [probe("g", { ...gate, recovery_policy: { handler: "h" } }, { fails: 1 }), after("d", "g")] },
      { plugins: [{ name: "p", recovery: { h: () => ({ strategy: "replace_node", replacement }) } }] },
    );
    const id = await r.start();
    await vote(r, id);
    return { r, id };
  }

  test("asks again for a handler's, whatever it says of the gate", async () => {
    const { r, id } = await handled({ input: { name: "spare" }, interrupt: null });
    await vote(r, id, false);
    expect(states(await r.engine.wait(id))).toEqual({ g: "failed", "g~2": "skipped:rejected", d: "skipped:blocked" });
  });

  test.each([{ for_each: [] }, { continue_on_error: true }, { disabled: true }])(
    "refuses a handler's %j",
    async (replacement) => {
      const { r, id } = await handled(replacement);
      expect((await r.event(id, "step.recovery.decided")).payload.value.reason).toContain("get round the gate");
      expect([(await r.engine.wait(id)).status, r.called()]).toEqual(["failed", ["g"]]);
    },
  );
});

test("a rejection stands through a resume, a mutation and a fork from further on", async () => {
  const r = await rig({
    on_failure: "continue",
    steps: [probe("g", gate), after("d", "g"), probe("f", {}, { fails: 1 })],
  });
  const id = await r.start();
  await vote(r, id, false);
  await r.engine.wait(id);
  await expect(r.engine.mutate(id, [replace("g")])).rejects.toMatchObject({ code: "step_started" });
  await r.engine.resume(id, { latest: true });
  const expected = { g: "skipped:rejected", d: "skipped:blocked", f: "completed" };
  expect(states(await r.engine.wait(id))).toEqual(expected);
  expect(states(await r.engine.wait((await r.engine.fork(id, "d")).id))).toEqual(expected);
});

test("a resume keeps an approval only while the step is as it was shown", async () => {
  const version = (value) => ({ steps: [probe("g", gate, { fails: 2, value })] });
  const r = await rig(version(1));
  const id = await r.start();
  await vote(r, id);
  await r.engine.wait(id);
  await r.engine.resume(id);
  expect([(await r.engine.wait(id, { orAttention: true })).status, r.called()]).toEqual(["failed", ["g", "g"]]);
  await r.restart(version(2));
  await r.engine.resume(id, { latest: true });
  expect((await vote(r, id)).input.value).toBe(2);
});

test("a gate that the newest version puts on a nested workflow is asked", async () => {
  const inner = { id: "inner", steps: [probe("i", {}, { fails: 1 })] };
  const r = await rig([{ steps: [{ id: "n", workflow: "inner" }] }, inner]);
  const { id } = await r.run();
  await r.restart([{ steps: [{ id: "n", workflow: "inner", ...gate }] }, inner]);
  await r.engine.resume(id, { latest: true });
  await vote(r, id, false);
  expect(r.called()).toEqual(["i"]);
});

test.each([
  ["the step itself", "g", probe("g", gate, { fails: 1 })],
  ["a later step", "d", probe("g", gate, { fails: 1 })],
  ["a step after its items", "d", probe("g", { ...gate, for_each: [1] }, { fails: 1 })],
  ["a step after its nested workflow", "d", { id: "g", workflow: "inner", ...gate }],
])("a fork from %s asks the gate of a failed step again", async (_, from, step) => {
  const r = await rig([{ steps: [step, after("d", "g")] }, { id: "inner", steps: [probe("g", {}, { fails: 1 })] }]);
  const id = await r.start();
  await vote(r, id);
  await r.engine.wait(id);
  const fork = await r.engine.fork(id, from);
  await vote(r, fork.id, false);
  expect(states(await r.engine.wait(fork.id))).toEqual({ g: "skipped:rejected", d: "skipped:blocked" });
  expect(r.called()).toEqual(["g"]);
});

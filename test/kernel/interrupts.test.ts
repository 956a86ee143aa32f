import { describe, expect, test } from "vitest";
import { probe, rig, states } from "./rig.ts";

const hour = 3_600_000;

/** `g` is gated, `d` depends on it, and `record` gives its approval whatever happens. "sam" starts the run. */
async function gated(interrupt, fields = {}) {
  const r = await rig({
    steps: [
      probe("g", { interrupt, ...fields }),
      probe("d", { depends_on: "g" }),
      probe("record", { depends_on: "g", run_if: "always" }, { value: "{{ approvals.g }}" }),
    ],
  });
  const id = await r.start({ n: 7 }, { by: "sam" });
  const [first] = await r.asked(id);
  const say = (by, approved = true, more = {}, to = first) => r.engine.answer(to.id, { by, approved, ...more });
  return { r, id, first, say, end: () => r.engine.wait(id) as Promise<any> };
}

test("a gate shows the step, survives a restart, and records the answer", async () => {
  const { r, first, say, end } = await gated({ message: "Ship {{.input.n}}?", payload: "{{.input}}" });
  expect(first).toMatchObject({ stepId: "g", message: "Ship 7?", payload: { n: 7 }, input: { name: "g" } });
  await r.restart();
  expect(r.called()).toEqual([]);
  await say("sam", true, { feedback: "fine", data: [1] });
  expect((await end()).output.record).toMatchObject({ approved: true, by: "sam", feedback: "fine", data: [1] });
  await expect(say("ann", false)).rejects.toMatchObject({ code: "interrupt_settled" });
});

test("a rejection blocks what follows, and does not fail the run", async () => {
  const { say, end } = await gated({});
  await say("ann", false, { feedback: "no" });
  const run = await end();
  expect(states(run)).toEqual({ g: "skipped:rejected", d: "skipped:blocked", record: "completed" });
  expect(run).toMatchObject({ status: "completed", output: { record: { approved: false, feedback: "no" } } });
});

test("a quorum counts each approver once, by name or group, and a refused answer leaves no trace", async () => {
  const { r, id, say, end } = await gated({ approvers: ["ann", "ops"], quorum: 2, reject_quorum: 2 });
  const ops = { groups: ["ops"] };
  await say("ann", true, ops);
  const before = await r.history(id);
  await expect(say("ann")).rejects.toMatchObject({ code: "already_answered" });
  await expect(say("eve")).rejects.toMatchObject({ code: "forbidden" });
  await expect(say("admin")).rejects.toMatchObject({ code: "forbidden" });
  await expect(say("sam", true, ops)).rejects.toThrow("allow_self");
  expect(await r.history(id)).toEqual(before);
  await r.restart();
  expect((await say("sam", false, ops)).status).toBe("open");
  expect((await say("bob", true, ops)).status).toBe("approved");
  const { by, votes } = (await end()).output.record;
  expect([by, votes.map((vote) => vote.approved)]).toEqual(["ann, bob", [true, false, true]]);
});

test("of answers that arrive together, the first settles it", async () => {
  const { r, say, end } = await gated({});
  await r.restart();
  const results = await Promise.allSettled(["a", "b", "c", "d"].map((name) => say(name)));
  expect(results.filter(({ status }) => status === "fulfilled")).toHaveLength(1);
  await end();
  expect(r.called().filter((name) => name === "g")).toHaveLength(1);
});

test("allow_self bars whoever started the run or its fork, unless it is set", async () => {
  const { r, id, say } = await gated({ approvers: ["sam", "ann"] });
  const [again] = await r.asked((await r.engine.fork(id, "g", { by: "ann" })).id);
  for (const name of ["sam", "ann"]) await expect(say(name, true, {}, again)).rejects.toThrow("allow_self");
  expect((await (await gated({ approvers: "sam", allow_self: true })).say("sam")).status).toBe("approved");
});

test("a chain is passed in order, and any gate of it can reject", async () => {
  const { r, id, say, end } = await gated([{ approvers: "ann" }, { approvers: "bob" }]);
  await expect(say("bob")).rejects.toMatchObject({ code: "forbidden" });
  await say("ann");
  await r.restart();
  const [second] = await r.asked(id);
  expect(second).toMatchObject({ stage: 2, stages: 2 });
  await say("bob", false, {}, second);
  expect(states(await end()).g).toBe("skipped:rejected");
});

describe("a schema", () => {
  const schema = { type: "object", properties: { amount: { type: "number", default: 5 } } };
  const input = { name: "g", value: "{{ approvals.g.data.amount }}" };

  test("refuses data that does not fit, and the step can read data that does", async () => {
    const { say, end } = await gated({ schema }, { input });
    await expect(say("ann", true, { data: { amount: "x" } })).rejects.toMatchObject({ code: "invalid_answer" });
    await say("ann", true, { data: { amount: 9 } });
    expect((await end()).steps[0].output).toBe(9);
  });

  test("gives its defaults to an approval without data", async () => {
    const { say, end } = await gated({ schema }, { input });
    await say("ann");
    expect((await end()).steps[0].output).toBe(5);
  });

  test("asks nothing of a rejection", async () => {
    const { say } = await gated({ schema: { type: "object", required: ["why"] } });
    await expect(say("ann")).rejects.toThrow("why");
    expect((await say("ann", false)).status).toBe("rejected");
  });
});

test.each([
  [undefined, "completed", "skipped:rejected"],
  ["approve", "completed", "completed"],
  ["fail", "failed", "failed"],
])("on_timeout: %s holds across a restart", async (choice, status, state) => {
  const { r, say, end } = await gated({ timeout: "1h", ...(choice && { on_timeout: choice }) });
  await r.restart();
  r.clock.advance(hour);
  await expect(say("ann")).rejects.toMatchObject({ code: "interrupt_settled" });
  const run = await end();
  expect([run.status, states(run).g]).toEqual([status, state]);
});

test("on_timeout without a timeout is refused", async () => {
  const { r, id } = await gated({});
  const step = probe("x", { interrupt: { on_timeout: "approve" } });
  await expect(r.engine.mutate(id, [{ add_node: step }])).rejects.toThrow("on_timeout is never used");
});

describe("escalation", () => {
  const notify = { tool: "probe", input: { name: "notice", value: "{{ interrupt }}", fails: 1 } };
  const interrupt = { approvers: "ann", timeout: "1h", on_timeout: "escalate", escalate_to: "boss", notify };

  test("adds approvers and notifies again, and a failed notice harms nothing", async () => {
    const { r, first, say, end } = await gated(interrupt);
    await expect(say("boss")).rejects.toMatchObject({ code: "forbidden" });
    r.clock.advance(hour);
    await r.started("notice", 2);
    expect(r.calls.map(({ input }) => [input.value.id, input.value.escalated])).toEqual([
      [first.id, false],
      [first.id, true],
    ]);
    await say("boss");
    expect(await end()).toMatchObject({ status: "completed", output: { record: { by: "boss" } } });
  });

  test("rejects when the time runs out a second time", async () => {
    const { r, id, end } = await gated(interrupt);
    r.clock.advance(hour);
    await r.event(id, "interrupt.escalated");
    r.clock.advance(hour);
    expect(states(await end()).g).toBe("skipped:rejected");
  });
});

test("a cancellation withdraws the interrupt, and a resume asks anew", async () => {
  const { r, id, first, say } = await gated({ quorum: 2 });
  await say("ann");
  await r.engine.cancel(id);
  await r.engine.wait(id);
  await expect(say("bob")).rejects.toThrow("withdrawn");
  await r.engine.resume(id);
  const [again] = await r.asked(id);
  expect([again.id === first.id, again.votes]).toEqual([false, []]);
});

test("a retry needs no second approval", async () => {
  const fields = { input: { name: "g", fails: 1 }, retry_policy: { initial_delay: "0ms" } };
  const { r, id, say, end } = await gated({}, fields);
  await say("ann");
  expect((await end()).status).toBe("completed");
  expect(await r.history(id, ["interrupt.requested"])).toHaveLength(1);
});

test("each item has its own interrupt, and none holds a slot", async () => {
  const r = await rig({
    max_parallel: 1,
    steps: [probe("g", { for_each: [1, 2], interrupt: {} }, { value: "{{.item}}" }), probe("x")],
  });
  const id = await r.start();
  const open = await r.asked(id);
  expect([open.map((each) => each.stepId), r.called()]).toEqual([["g[0]", "g[1]"], ["x"]]);
  for (const each of open) await r.engine.answer(each.id, { approved: each.stepId === "g[1]" });
  expect((await r.engine.wait(id)).output).toEqual({ g: [2], x: "x" });
});

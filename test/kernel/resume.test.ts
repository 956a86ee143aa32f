import { describe, expect, test } from "vitest";
import { probe, rig, states } from "./rig.ts";

const after = (id, from, input = {}) => probe(id, { depends_on: from }, input);
const chain = (middle, fields = {}) => ({ ...fields, steps: [probe("a"), after("b", "a", middle), after("c", "b")] });
const wrongState = { code: "wrong_state" };

describe("pause", () => {
  test("lets attempts end and starts nothing, also after a restart", async () => {
    const r = await rig(chain({ hold: true }));
    const id = await r.start();
    await r.started("b");
    await expect(r.engine.resume(id)).rejects.toMatchObject(wrongState);
    await r.engine.pause(id);
    await expect(r.engine.resume(id, { latest: true })).rejects.toThrow("still executing");
    r.release("b");
    await r.engine.wait(id, { orAttention: true });
    await r.restart();
    expect(states(await r.engine.get(id))).toEqual({ a: "completed", b: "completed", c: "pending" });
    await r.engine.resume(id);
    expect([(await r.engine.wait(id)).status, r.called()]).toEqual(["completed", ["a", "b", "c"]]);
    await expect(r.engine.pause(id)).rejects.toMatchObject(wrongState);
    await expect(r.engine.resume(id)).rejects.toMatchObject(wrongState);
  });

  test("on_failure: pause holds the run with the error, until it is mended", async () => {
    const r = await rig(chain({ fails: 9 }, { on_failure: "pause" }));
    const id = await r.start();
    expect(await r.engine.wait(id, { orAttention: true })).toMatchObject({ status: "paused", error: { stepId: "b" } });
    await r.engine.mutate(id, [{ replace_node: { id: "b", with: probe("fixed") } }]);
    await r.engine.resume(id);
    expect(await r.engine.wait(id)).toMatchObject({ status: "completed", error: undefined });
  });

  test("a function on its second attempt still gets a failure that came during a pause", async () => {
    const agent = {
      async run(_, ctx) {
        await ctx.tool("probe", { name: "first", fails: 1 });
        return ctx.tool("probe", { name: "second", hold: true, fails: 1 }).catch(() => "caught");
      },
    };
    const r = await rig(
      { steps: [{ id: "f", agent_type: "agent", retry_policy: { initial_delay: "0ms" } }] },
      { plugins: [{ name: "p", agents: { agent } }] },
    );
    const id = await r.start();
    await r.started("second");
    await r.engine.pause(id);
    r.release("second");
    await r.event(id, "step.failed", "f/probe.2");
    await r.engine.resume(id);
    expect((await r.engine.wait(id, { orAttention: true })).output).toEqual({ f: "caught" });
  });
});

describe("resume", () => {
  test("of eight at once exactly one wins, and the step keeps its key", async () => {
    const r = await rig(chain({ hold: true }));
    const id = await r.start();
    await r.started("b");
    await r.engine.cancel(id);
    await r.restart();
    const results: any[] = await Promise.allSettled(Array.from({ length: 8 }, () => r.engine.resume(id)));
    expect(results.flatMap(({ reason }) => reason?.code ?? [])).toEqual(Array(7).fill("wrong_state"));
    r.release("b");
    await r.engine.wait(id);
    expect(r.called()).toEqual(["a", "b", "b", "c"]);
    expect(r.calls[2].key).toBe(r.calls[1].key);
  });

  test("gives fresh retries, and repeats only the items that failed", async () => {
    const fields = { for_each: [0, 3], retry_policy: { max_attempts: 2, initial_delay: "0ms" } };
    const r = await rig({
      on_failure: "continue",
      steps: [probe("a", fields, { name: "n{{.item}}", fails: "{{.item}}" })],
    });
    const { id, status } = await r.run();
    await r.engine.resume(id);
    expect([status, (await r.engine.wait(id)).output]).toEqual(["failed", { a: ["n0", "n3"] }]);
    expect(r.called()).toEqual(["n0", "n3", "n3", "n3", "n3"]);
  });

  test("keeps its definition, unless it is told to take the newest", async () => {
    const r = await rig(chain({ fails: 9 }));
    const { id } = await r.run();
    await r.restart({
      steps: [
        probe("a", {}, { value: "new" }),
        after("b", "a", { name: "b2", value: "{{.a}}" }),
        after("d", "b", { value: "{{.b}}" }),
      ],
    });
    await r.engine.resume(id);
    expect((await r.engine.wait(id)).status).toBe("failed");
    await r.engine.resume(id, { latest: true });
    const run = await r.engine.wait(id);
    expect([run.output, r.called()]).toEqual([{ d: "a" }, ["a", "b", "b", "b2", "d"]]);
    expect(await r.engine.get(id)).toEqual(run);
  });

  test("refuses a newest version whose limit does not fit the input, and stays resumable", async () => {
    const r = await rig(chain({ fails: 1 }));
    const { id } = await r.run({});
    await r.restart(chain({}, { limit: { key: "{{.input.customer}}", concurrency: 1 } }));
    await expect(r.engine.resume(id, { latest: true })).rejects.toMatchObject({ code: "expression_failed" });
    await r.engine.resume(id);
    expect((await r.engine.wait(id)).status).toBe("completed");
  });

  test("refuses a newest version that would undo a mutation", async () => {
    const r = await rig(chain({ fails: 9 }));
    const { id } = await r.run();
    await r.engine.mutate(id, [{ add_node: probe("x") }]);
    await r.restart(chain({}));
    await expect(r.engine.resume(id, { latest: true })).rejects.toThrow("would undo");
  });
});

describe("fork", () => {
  test("repeats a step and its descendants under new keys, and outlives its source", async () => {
    const r = await rig(chain({}));
    const source = await r.run();
    await expect(r.engine.fork(source.id, "bb")).rejects.toMatchObject({ code: "unknown_node" });
    const fork = await r.engine.wait((await r.engine.fork(source.id, "b")).id);
    expect(fork).toMatchObject({ status: "completed", forkedFrom: source.id });
    expect(await r.engine.get(source.id)).toEqual(source);
    await r.engine.delete(source.id);
    await r.restart(chain({ name: "b2" }));
    await r.engine.wait((await r.engine.fork(fork.id, "b", { latest: true })).id);
    expect(r.called()).toEqual(["a", "b", "c", "b", "c", "b2", "c"]);
    expect(new Set(r.calls.map(({ key }) => key)).size).toBe(7);
  });

  test("of a waiting run can be paused and cancelled, and leaves the source waiting", async () => {
    const r = await rig([
      { steps: [probe("g", { interrupt: {} }), { id: "n", workflow: "inner" }] },
      { id: "inner", steps: [probe("i", { interrupt: {} })] },
    ]);
    const id = await r.start();
    const fork = await r.engine.fork(id, "g");
    await r.engine.pause(fork.id);
    await r.engine.cancel(fork.id);
    expect(states(await r.engine.wait(fork.id))).toEqual({ g: "cancelled", n: "cancelled" });
    expect([(await r.engine.interrupts(fork.id)).length, (await r.asked(id)).length]).toEqual([0, 2]);
  });

  test("keeps the paths of a replaced step and its unfinished replacement apart", async () => {
    const recovery_policy = { replacement: { input: { name: "spare", hold: true } } };
    const r = await rig({ steps: [probe("a", { recovery_policy }, { fails: 1 }), probe("b")] });
    const id = await r.start();
    await r.started("spare");
    const fork = await r.engine.fork(id, "b");
    expect(fork.steps.map((step) => step.path).toSorted()).toEqual(["a", "a~2", "b"]);
  });
});

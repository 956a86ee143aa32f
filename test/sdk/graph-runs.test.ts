import { expect, test } from "vitest";
import { graph } from "../../src/sdk/index.ts";
import { rig, states } from "../kernel/rig.ts";
import { agents } from "../scripts/scripted.ts";

const w = (options?) => graph<any>("w", options);

test.each([
  [5, { deep: "completed", quick: "skipped:not_taken" }, "re: Analyse 5"],
  [1, { deep: "skipped:not_taken", quick: "completed" }, 1],
])("conditions route the input %s, and the join runs once", async (input, branches, joined) => {
  const route = w()
    .func("score", (state) => state.set("score", state.get("input")))
    .agent("deep", "llm", { input: "Analyse {{.input}}" })
    .tool("quick", "echo")
    .func("join", (state) => state.get("deep") ?? state.get("quick"))
    .edge("score", "deep", (state) => state.get("score") > 3)
    .edge("score", "quick", async (state) => state.get("score") <= 3)
    .edge("deep", "join")
    .edge("quick", "join")
    .start("score");
  const run = await (await rig(route, { plugins: [agents] })).run(input);
  expect([states(run), run.output]).toEqual([{ score: "completed", ...branches, join: "completed" }, { join: joined }]);
});

test("a node sees its ancestors' latest writes, and no sibling's", async () => {
  const built = w()
    .func("top", (state) => state.set("x", "top"))
    .func("left", (state) => state.set("x", "left"))
    .func("right", (state) => state.get("x"))
    .func("end", (state) => [state.get("right"), state.get("x")])
    .edge("top", "left")
    .edge("top", "right")
    .edge("left", "end")
    .edge("right", "end")
    .start("top");
  expect((await (await rig(built)).run()).output).toEqual({ end: ["top", "left"] });
});

test("writes survive a restart at a gate, and those of a failed attempt are dropped", async () => {
  let attempts = 0;
  const flaky = (state) => {
    state.set(`attempt${++attempts}`, true);
    if (attempts === 1) throw new Error("not yet");
  };
  const built = w()
    .func("flaky", flaky, { retry: { initialDelay: 0 } })
    .func("gated", (state) => [state.get("attempt1") ?? false, state.get("attempt2")], {
      interrupt: { message: "Go?" },
    })
    .edge("flaky", "gated")
    .start("flaky");
  const r = await rig(built);
  const id = await r.start();
  const [gate] = await r.asked(id);
  await r.restart();
  await r.engine.answer(gate.id, { approved: true });
  expect([(await r.engine.wait(id)).output, attempts]).toEqual([{ gated: [false, true] }, 2]);
});

test.each([
  ["fifo", "abc"],
  ["priority", "bca"],
  ["shortest_job", "cab"],
  [
    {
      select: (ready) =>
        ready
          .map(({ id }) => id)
          .toSorted()
          .at(-1),
    },
    "cba",
  ],
])("the scheduler %j runs the nodes as %s", async (scheduler, order) => {
  const ran: string[] = [];
  const note = (_state, ctx) => void ran.push(ctx.stepId);
  const built = w()
    .func("a", note, { priority: 1, estimate: 20 })
    .func("b", note, { priority: 3, estimate: 30 })
    .func("c", note, { priority: 2, estimate: 10 })
    .start("a", "b", "c")
    .scheduler(scheduler);
  await (await rig(built)).run();
  expect(ran.join("")).toBe(order);
});

test.each([1, 2])("%s nodes execute at once when that is the most", async (count) => {
  let [now, most] = [0, 0];
  const busy = async () => {
    most = Math.max(most, ++now);
    await new Promise(setImmediate);
    now--;
  };
  const built = w().func("a", busy).func("b", busy).func("c", busy).start("a", "b", "c");
  await (await rig(count === 1 ? built : built.maxParallel(count))).run();
  expect(most).toBe(count);
});

test("a rate limit queues the second run until its time", async () => {
  const r = await rig(
    w()
      .func("a", () => 1)
      .start("a")
      .limit({ rate: "1/s" }),
  );
  await r.run();
  const id = await r.start();
  expect((await r.engine.get(id)).status).toBe("queued");
  r.clock.advance(1000);
  expect((await r.engine.wait(id)).status).toBe("completed");
});

test("a condition that throws fails its node, and is asked again by a resume", async () => {
  let mended = false;
  const when = () => mended || Promise.reject(new Error("no such score"));
  const r = await rig(
    w()
      .func("a", () => 1)
      .func("b", () => 2)
      .edge("a", "b", when)
      .start("a"),
  );
  const { id, error } = await r.run();
  expect(error).toMatchObject({ stepId: "b", message: expect.stringContaining("no such score") });
  mended = true;
  await r.engine.resume(id);
  expect((await r.engine.wait(id)).output).toEqual({ b: 2 });
});

test("a wrong value inside an option is refused when the graph is loaded", async () => {
  await expect(rig(w().tool("a", "echo", { timeout: "soon" }).start("a"))).rejects.toThrow(/soon/);
});

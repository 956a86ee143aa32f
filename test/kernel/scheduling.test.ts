import { expect, test } from "vitest";
import { probe, rig, states } from "./rig.ts";

const steps = [
  probe("a", { priority: 1, estimate: "3s" }),
  probe("after", { depends_on: "a", priority: 9, estimate: "1ms" }),
  probe("b", { priority: 2 }),
  probe("c", { estimate: "10ms" }),
];
const offering = (select) => ({ plugins: [{ name: "policy", schedulers: { mine: select } }] });
const last = (ready) => ready.at(-1).id;

test.each([
  ["fifo", "a b c after"],
  ["priority", "b a after c"],
  ["shortest_job", "c b a after"],
  ["mine", "c b a after"],
])("%s starts steps in the order %s, every time", async (scheduler, order) => {
  const r = await rig({ scheduler, max_parallel: 1, steps }, offering(last));
  await r.run();
  await r.run();
  expect(r.called().join(" ")).toBe(`${order} ${order}`);
});

test.each([
  ["throws", () => Promise.reject(new Error("no idea")), /the scheduler "mine" failed: .*no idea/],
  ["picks an unknown step", () => "z", /picked "z", which is not one of the ready steps \(a, b, c\)/],
  ["picks a step that is not ready", () => "after", /picked "after"/],
  ["picks nothing", () => undefined, /picked null/],
])("a scheduler that %s fails the run, whose clean-up still runs", async (_, select, message) => {
  const tidy = probe("tidy", { depends_on: "a", run_if: "always" });
  const r = await rig({ scheduler: "mine", steps: [...steps, tidy] }, offering(select));
  expect((await r.run()).error).toMatchObject({ code: "scheduler_failed", message: expect.stringMatching(message) });
  expect(r.called()).toEqual(["tidy"]);
});

test("a run whose scheduler failed can be resumed", async () => {
  let asked = 0;
  const r = await rig(
    { scheduler: "mine", steps },
    offering((ready) => (asked++ === 0 ? "z" : last(ready))),
  );
  const { id } = await r.run();
  await r.engine.resume(id);
  expect((await r.engine.wait(id)).status).toBe("completed");
});

test("a plugin's scheduler orders each scope that names it, and a container is one choice", async () => {
  const r = await rig(
    [
      {
        scheduler: "mine",
        max_parallel: 1,
        steps: [probe("each", { for_each: [1, 2] }, { name: "item{{.item}}" }), { id: "call", workflow: "inner" }],
      },
      { id: "inner", scheduler: "mine", steps: [probe("x"), probe("y")] },
    ],
    offering(last),
  );
  expect(states(await r.run())).toEqual({ each: "completed", call: "completed" });
  expect(r.called().filter((name) => name.length === 1)).toEqual(["y", "x"]);
  expect(r.called().filter((name) => name.length > 1)).toEqual(["item1", "item2"]);
});

test("an unknown scheduler is refused before any step runs", async () => {
  const r = await rig({ scheduler: "mien", steps }, offering(last));
  await expect(r.run()).rejects.toThrow(/scheduler "mien".*"mine"/);
});

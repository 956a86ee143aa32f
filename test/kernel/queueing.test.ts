import { availableParallelism } from "node:os";
import { expect, onTestFinished, test } from "vitest";
import { createEngine, createManualClock } from "../../src/runtime/index.ts";
import { createProject } from "../e2e/project.ts";

const minute = 60_000;

/** A run of `step`, where `line` queues until it is let in and then works for ever, and `outer` calls `line`. */
async function queuedRun(step: object) {
  let letIn!: () => void;
  const turn = new Promise<void>((resolve) => (letIn = resolve));
  const line = {
    async run(_input, ctx) {
      await ctx.queue("the counter", turn);
      await new Promise((resolve) => ctx.signal.addEventListener("abort", resolve));
    },
  };
  const outer = { durable: true, run: (_input, ctx) => ctx.tool("line", null, { timeout: "none" }) };
  const clock = createManualClock();
  const workflows = [{ id: "w", steps: [{ id: "a", timeout: "1m", ...step }] }];
  const engine = await createEngine({ clock, workflows, plugins: [{ name: "p", tools: { line, outer } }] });
  onTestFinished(() => engine.close(0));
  const { id } = await engine.start("w");
  async function event(type: string) {
    for await (const found of engine.events(id, { types: [type] })) return found;
    return expect.unreachable();
  }
  async function after(time: number) {
    clock.advance(time);
    await engine.signal(id, "look");
    return (await engine.get(id)).steps[0];
  }
  return { letIn, event, after };
}

test.each(["line", "outer"])("the timeout of %s stands still while a call queues", async (tool) => {
  const { letIn, event, after } = await queuedRun({ tool });
  expect((await event("step.queued")).payload.value).toMatchObject({ message: "the counter" });
  expect((await after(60 * minute)).status).toBe("running");
  letIn();
  await event("step.dequeued");
  expect((await after(minute - 1)).status).toBe("running");
  await after(1);
  expect((await event("step.failed")).payload.value).toMatchObject({ error: { code: "timeout" } });
});

test("a call that waits for a thread is queued until it has one", async () => {
  const steps = Array.from({ length: Math.max(2, availableParallelism()) + 1 }, (_, n) => ({
    id: `s${n}`,
    tool: "sum",
  }));
  const { dir } = createProject({
    "plugins/p.mjs": 'export default { name: "p", tools: { sum: { cpu: true, run: () => 1 } } };',
    "workflows/w.json": { max_parallel: steps.length, steps },
  });
  const engine = await createEngine({ dir });
  onTestFinished(() => engine.close());
  const { id } = await engine.run("w");
  const types: string[] = [];
  for await (const { type, stepId } of engine.events(id)) if (stepId === steps.at(-1)!.id) types.push(type);
  expect(types).toEqual(["step.started", "step.queued", "step.dequeued", "step.completed"]);
});

import { expect, test } from "vitest";
import { probe, rig, states } from "./rig.ts";

const minute = 60_000;
const held = (id, fields = {}) => probe(id, fields, { hold: true });

/** The run as it stands once all that is due has been done. */
async function look(r, id) {
  await r.engine.signal(id, "look");
  return r.engine.get(id);
}

test("a call has ten minutes by default, and no limit with timeout: none", async () => {
  const r = await rig({ on_failure: "continue", steps: [held("a"), held("b", { timeout: "none" })] });
  const id = await r.start();
  await r.started("b");
  r.clock.advance(10 * minute - 1);
  expect(states(await look(r, id))).toEqual({ a: "running", b: "running" });
  r.clock.advance(1);
  expect((await look(r, id)).steps[0].error).toMatchObject({
    code: "timeout",
    message: expect.stringMatching(/after 10m/),
  });
  r.clock.advance(100_000 * minute);
  expect(states(await look(r, id))).toEqual({ a: "failed", b: "running" });
  expect(r.calls.map(({ signal }) => signal.aborted)).toEqual([true, false]);
});

test("a timeout counts neither the wait for a slot or an approval, nor the time before a restart", async () => {
  const steps = [held("a", { timeout: "none" }), held("b", { timeout: "1m", interrupt: { message: "?" } })];
  const r = await rig({ max_parallel: 1, steps });
  const id = await r.start();
  r.clock.advance(5 * minute);
  await r.engine.answer((await r.engine.interrupts(id))[0].id, { approved: true });
  r.clock.advance(5 * minute);
  r.release("a");
  await r.started("b");
  await r.engine.close();
  r.clock.advance(5 * minute);
  await r.restart();
  await r.started("b", 2);
  r.clock.advance(minute - 1);
  r.release("b");
  expect((await r.engine.wait(id)).status).toBe("completed");
});

test("the late result of an attempt that timed out is dropped, and the retry does not overlap it", async () => {
  const finishers: any[] = [];
  const run = (_input, ctx) => new Promise((resolve) => finishers.push(() => resolve(ctx.attempt)));
  const step = { id: "a", tool: "deaf", timeout: "1m", retry_policy: { initial_delay: "0s" } };
  const r = await rig({ steps: [step] }, { plugins: [{ name: "p", tools: { deaf: { run } } }] });
  const id = await r.start();
  await expect.poll(() => finishers.length).toBe(1);
  r.clock.advance(minute);
  await r.event(id, "step.started", "a", 2);
  await look(r, id);
  expect(finishers).toHaveLength(1);
  finishers[0]();
  await expect.poll(() => finishers.length).toBe(2);
  finishers[1]();
  expect((await r.engine.wait(id)).output).toEqual({ a: 2 });
});

test("a workflow's timeout counts waits and downtime, whatever on_failure says, and leaves time to clean up", async () => {
  const steps = [
    probe("gate", { interrupt: { message: "?" }, continue_on_error: true }),
    held("tidy", { depends_on: "gate", run_if: "always" }),
  ];
  const r = await rig({ timeout: "1h", on_failure: "pause", steps });
  const id = await r.start();
  await r.engine.close();
  r.clock.advance(60 * minute);
  await r.restart();
  await r.started("tidy");
  r.clock.advance(9 * minute);
  r.release("tidy");
  const run = await r.engine.wait(id);
  expect(run).toMatchObject({
    status: "failed",
    error: { code: "timeout", message: expect.stringMatching(/workflow "w" .* 1h/) },
  });
  expect(states(run)).toEqual({ gate: "cancelled", tidy: "completed" });
});

test("a paused run does not time out, and a resume gives it its whole timeout again", async () => {
  const r = await rig({ timeout: "1h", steps: [held("a", { timeout: "none" })] });
  const id = await r.start();
  r.clock.advance(50 * minute);
  await r.engine.pause(id);
  r.clock.advance(500 * minute);
  await r.engine.resume(id);
  r.clock.advance(60 * minute - 1);
  expect((await look(r, id)).status).toBe("running");
  r.clock.advance(1);
  expect((await r.engine.wait(id)).error?.code).toBe("timeout");
});

const present = { plugins: [{ name: "p", tools: { visitor: { run: () => "here" } } }] };

/** A run whose second step finds its plugin gone. */
async function stranded(fields = {}) {
  const options = { plugins: [...present.plugins] };
  const r = await rig({ steps: [held("a"), { id: "b", tool: "visitor", depends_on: "a", ...fields }] }, options);
  const id = await r.start();
  options.plugins = [];
  await r.restart();
  r.release("a");
  await r.event(id, "step.waiting", "b");
  const comeBack = () => {
    Object.assign(options, present);
    return r.restart();
  };
  return { r, id, comeBack };
}

test.each([
  [{}, 60],
  [{ start_timeout: "5m", retry_policy: {} }, 5],
])("with %j a step waits visibly for its plugin for %i minutes, across a restart", async (fields, minutes) => {
  const { r, id } = await stranded(fields);
  r.clock.advance(minutes * minute - 1);
  await r.restart();
  expect(await look(r, id)).toMatchObject({ status: "waiting", steps: [{}, { waitReason: "plugin" }] });
  r.clock.advance(1);
  expect((await r.engine.wait(id)).error).toMatchObject({
    code: "start_timeout",
    message: expect.stringMatching(/"visitor"/),
  });
});

test("a step goes on when its plugin is back", async () => {
  const { r, id, comeBack } = await stranded();
  await comeBack();
  expect((await r.engine.wait(id)).output).toEqual({ b: "here" });
});

test("a step whose plugin came back during a pause does not fail at its start_timeout", async () => {
  const { r, id, comeBack } = await stranded();
  await r.engine.pause(id);
  await comeBack();
  r.clock.advance(120 * minute);
  expect(states(await look(r, id)).b).toBe("pending");
});

test("a run that needs an unknown tool is refused before any step runs", async () => {
  const r = await rig({ steps: [probe("a"), { id: "b", tool: "ecko", depends_on: "a" }] });
  await expect(r.start()).rejects.toMatchObject({
    code: "unknown_tool",
    message: expect.stringMatching(/did you mean "echo"/),
  });
  expect(r.called()).toEqual([]);
});

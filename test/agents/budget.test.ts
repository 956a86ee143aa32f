import fc from "fast-check";
import { expect, test } from "vitest";
import { agent, agentRig, probing, resultsIn } from "./llm-rig.ts";

/** A dollar for 1,000 tokens, in or out. */
const prices = { "local/small": { input: 1000, output: 1000 } };

test("max_cost_usd stops an agent, and a resume with a larger one pays for no turn twice", async () => {
  const files = { "plugins/p.agent.yaml": "tools: [probe]\nmax_cost_usd: 3" };
  const script = (request) => {
    const turn = resultsIn(request).length;
    return turn < 9 ? { calls: [probing(`${turn}`)], inputTokens: 395 } : "done";
  };
  const r = await agentRig(agent({}, { agent_type: "p" }), script, { files, prices });
  const run = await r.run();
  expect(run.error).toMatchObject({ code: "budget_exceeded", message: expect.stringMatching(/"a".*budget of \$3/) });
  expect(r.mock.spent()).toBeGreaterThan(0);
  expect(r.mock.spent()).toBeLessThanOrEqual(3000);
  r.project.write("plugins/p.agent.yaml", "tools: [probe]\nmax_cost_usd: 100");
  await r.restart();
  await r.engine.resume(run.id, { latest: true });
  expect([(await r.engine.wait(run.id)).output, r.mock.requests.length]).toEqual(["done", 10]);
});

test("random parallel and nested agents, with crashes, never spend past a budget", async () => {
  const task = (depth) =>
    fc.record({
      tokens: fc.integer({ min: 100, max: 1500 }),
      parts: depth === 0 ? fc.constant([]) : fc.array(task(depth - 1), { maxLength: 2 }),
    });
  const tops = fc.record({
    task: task(2),
    cap: fc.option(fc.integer({ min: 2, max: 8 }), { nil: undefined, freq: 2 }),
  });
  const crashes = fc.uniqueArray(fc.integer({ min: 1, max: 8 }), { maxLength: 2 });
  const seen = { refused: 0, estimated: 0, restarts: 0, nested: 0 };

  /** A prompt is a path into the tasks. The model hands a task's parts to sub-agents, and then answers. */
  let plans: any[] = [];
  let billed: number[] = [];
  let asked = (): Promise<void> | void => {};
  const script = async (request) => {
    const prompt = request.messages[0].content;
    const [top, ...path] = prompt.split(".").map(Number);
    const { tokens, parts } = path.reduce((at, index) => at.parts[index], plans[top].task);
    const calls = parts.map((_, index) => ({ name: "sub", input: { prompt: `${prompt}.${index}` } }));
    const inputTokens = Math.ceil(JSON.stringify(request.messages).length / 4);
    billed[top]! += inputTokens + Math.min(tokens, request.max_tokens);
    await asked();
    const delegates = calls.length > 0 && resultsIn(request).length === 0;
    return { inputTokens, outputTokens: tokens, ...(delegates ? { calls } : { text: "ok" }) };
  };
  const run = (caps, ctx) =>
    Promise.allSettled(caps.map((cap, top) => ctx.agent(`${top}`, { profile: "sub", maxCostUsd: cap ?? undefined })));
  const files = { "plugins/sub.agent.yaml": "tools: [sub]" };
  const r = await agentRig({ name: "w", run: (caps, ctx) => run(caps, ctx).then(() => null) }, script, {
    files,
    prices,
  });

  const property = async (given, total, crashesAt) => {
    [plans, billed] = [given, given.map(() => 0)];
    const before = r.mock.spent();
    let count = 0;
    let restarted = Promise.resolve();
    // The engine goes down while the provider is answering, and the provider bills all the same.
    asked = () => (crashesAt.includes(++count) ? (restarted = restarted.then(() => r.restart())) : undefined);
    const caps = given.map(({ cap }) => cap ?? null);
    const id = await r.start(caps, { budget: { tokens: total } });
    let ended;
    for (let tries = 0; !ended && tries <= crashesAt.length; tries++) {
      await restarted;
      ended = await r.engine.wait(id).catch(() => undefined);
    }
    await restarted;
    const spent = r.mock.spent() - before;
    expect(ended.status, ended.error?.message).toBe("completed");
    expect(spent).toBeLessThanOrEqual(ended.usage.tokens);
    expect(ended.usage.tokens).toBeLessThanOrEqual(total);
    for (const [top, cap] of caps.entries()) expect(billed[top]).toBeLessThanOrEqual((cap ?? Infinity) * 1000);
    const events = await r.history(id, ["step.failed", "budget.charged"]);
    seen.refused += events.filter(({ payload }) => payload.value.error?.code === "budget_exceeded").length;
    seen.estimated += events.filter(({ payload }) => payload.value.estimated).length;
    seen.nested += events.filter(({ stepId }) => /sub.*sub.*sub.*model/.test(stepId)).length;
    seen.restarts += crashesAt.filter((at) => at <= count).length;
  };
  const plan = fc.array(tops, { minLength: 2, maxLength: 4 });
  const cases = fc.asyncProperty(plan, fc.integer({ min: 3000, max: 40_000 }), crashes, property);
  await fc.assert(cases, { seed: 6, numRuns: 20, endOnFailure: true });
  expect(Math.min(...Object.values(seen))).toBeGreaterThan(5);
});

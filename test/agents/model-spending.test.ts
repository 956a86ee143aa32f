import { expect, test } from "vitest";
import { createManualClock } from "../../src/runtime/index.ts";
import { lastText, mockModel } from "./mock-model.ts";
import { modelEngine } from "./model-engine.ts";
import { answering, sse, wire } from "./model-wire.ts";

const prices = { "local/small": { input: 10, output: 100 } };
const many = {
  id: "many",
  max_parallel: 30,
  on_failure: "continue",
  steps: Array.from({ length: 30 }, (_, n) => ({ id: `s${n}`, tool: "model", input: `item ${n}` })),
};

async function firstEvent(engine, id, type) {
  for await (const event of engine.events(id, { types: [type] })) return event;
  return expect.unreachable();
}

test.each([
  ["tokens", 2000],
  ["usd", 0.2],
])("parallel calls use most of a budget in %s, and no more", async (unit, total) => {
  const mock = await mockModel(() => ({ text: "ok", outputTokens: 300 }));
  const { engine } = await modelEngine({ ...mock.options, prices, workflows: [many] });
  const run = await engine.run("many", null, { budget: { [unit]: total } });
  expect(run.usage.tokens).toBe(mock.spent());
  expect(run.usage[unit]).toBeLessThanOrEqual(total);
  expect(run.usage[unit]).toBeGreaterThan(total * 0.85);
  expect(new Set(run.steps.flatMap(({ error }) => error?.code ?? []))).toEqual(new Set(["budget_exceeded"]));
});

test("a budget holds against a tokenizer that counts every byte, and an answer that it cuts fails", async () => {
  const prompt = "語🙂".repeat(100);
  const mock = await mockModel(() => ({ text: "…", inputTokens: Buffer.byteLength(prompt) + 100, outputTokens: 5000 }));
  const run = await (await modelEngine(mock.options)).ask(prompt, { budget: { tokens: 1000 } });
  expect(run.error).toMatchObject({ code: "budget_exceeded", message: expect.stringContaining("was cut") });
  expect(mock.spent()).toBeLessThanOrEqual(1000);
});

test("a compatible server is not priced by a model's name, and is not asked under a budget in dollars", async () => {
  const mock = await mockModel(() => "ok");
  const run = await (
    await modelEngine(mock.options)
  ).ask({ model: "local/gpt-4o", prompt: "hi" }, { budget: { usd: 9 } });
  expect(run.error).toMatchObject({ code: "unpriced", message: expect.stringContaining("prices in regraft.yaml") });
  expect(mock.requests).toEqual([]);
});

test("cached tokens have their own price, and reasoning that is only in the total is charged", async () => {
  const usage = { prompt_tokens: 100, completion_tokens: 10, total_tokens: 130 };
  const server = await wire(answering({ ...usage, prompt_tokens_details: { cached_tokens: 60 } }));
  const own = { "p/small": { input: 10, output: 100, cache_read: 1 } };
  const run = await (await modelEngine({ ...server.options(), prices: own })).ask("hi");
  expect(run.usage).toEqual({ tokens: 130, usd: (40 * 10 + 60 + 30 * 100) / 1e6 });
});

test.each([
  [1000, (1000 * 1.25 + 150 * 10) / 1e6],
  [300_000, (300_000 * 2.5 + 150 * 15) / 1e6],
])("a known model's price follows its tier at %i tokens, and counts thoughts", async (promptTokenCount, usd) => {
  const usageMetadata = { promptTokenCount, candidatesTokenCount: 50, thoughtsTokenCount: 100 };
  const candidates = [{ content: { parts: [{ text: "ok" }] }, finishReason: "STOP" }];
  const server = await wire((response) => response.end(sse({ candidates, usageMetadata })));
  const run = await (await modelEngine(server.options({ type: "google" }, "gemini-2.5-pro"))).ask("hi");
  expect(run.output.usage).toMatchObject({ usd, reasoning_tokens: 100, output_tokens: 150 });
});

test("an answer with no usage is charged its reservation", async () => {
  const run = await (
    await modelEngine((await wire(answering())).options())
  ).ask({ prompt: "hi", max_output_tokens: 99 });
  expect(run.output.usage).toEqual({ ...run.usage, estimated: true });
  expect(run.usage.tokens).toBeGreaterThan(99);
});

/** A provider with `concurrency` places, which holds the answer to "hold" until `release`. */
async function busyProvider(concurrency: number) {
  let release!: () => void;
  const held = new Promise<string>((resolve) => (release = () => resolve("late")));
  const mock = await mockModel((request) => (lastText(request).startsWith("hold") ? held : "ok"));
  const providers = { local: { ...mock.options.providers.local, concurrency } };
  return { mock, release, options: { ...mock.options, providers } };
}

test("a call that queues for its provider holds no budget, does not time out, and can be cancelled", async () => {
  const { mock, release, options } = await busyProvider(1);
  const clock = createManualClock();
  const holder = { id: "holder", steps: [{ id: "h", tool: "model", input: "hold", timeout: "none" }] };
  const { engine } = await modelEngine({ ...options, clock, workflows: [holder] }, { timeout: "1m" });
  await firstEvent(engine, (await engine.start("holder")).id, "budget.reserved");
  const [dropped, kept] = [await engine.start("ask", "dropped"), await engine.start("ask", "kept")];
  for (const { id } of [dropped, kept]) await firstEvent(engine, id, "step.queued");
  clock.advance(3_600_000);
  expect((await engine.cancel(dropped.id)).usage.tokens).toBe(0);
  release();
  expect((await engine.wait(kept.id)).status).toBe("completed");
  expect(mock.requests.map(lastText)).toEqual(["hold", "kept"]);
});

test("calls that wait for their budget leave the provider's places to other runs", async () => {
  const { release, options } = await busyProvider(3);
  const tight = { ...many, budget: { tokens: 2000 }, steps: many.steps.map((step) => ({ ...step, input: "hold" })) };
  const { engine, ask } = await modelEngine({ ...options, workflows: [tight] });
  const { id } = await engine.start("many");
  await firstEvent(engine, id, "step.queued");
  expect((await ask("other")).output.text).toBe("ok");
  release();
  expect((await engine.wait(id)).status).toBe("completed");
});

import { expect, test } from "vitest";
import { createManualClock } from "../../src/runtime/index.ts";
import { modelEngine } from "./model-engine.ts";
import { answering, chunk, sse, wire } from "./model-wire.ts";

const refusing = (status: number, error: object, headers = {}) =>
  wire((response) => response.writeHead(status, headers).end(JSON.stringify({ error: { message: "no", ...error } })));

test.each([
  [429, {}, { "retry-after": "1.5" }, 1500],
  [503, {}, { "retry-after": "9", "retry-after-ms": "250" }, 250],
  [429, { message: "You exceeded your current quota", details: [{ retryDelay: "34s" }] }, {}, 34_000],
  [500, {}, { "retry-after": "soon" }, undefined],
])("a %i with %j and %j asks for a wait of %s ms", async (status, error, headers, wait) => {
  const run = await (await modelEngine((await refusing(status, error, headers)).options())).ask("hi");
  expect([run.error.retryAfterMs || undefined, Boolean(run.error.permanent)]).toEqual([wait, false]);
});

test("a Retry-After date is waited for on the engine's timer", async () => {
  const headers = { "retry-after": new Date(Date.now() + 3_600_000).toUTCString() };
  const server = await wire((response, count) =>
    count === 1 ? response.writeHead(529, headers).end() : answering()(response),
  );
  const clock = createManualClock();
  const { engine } = await modelEngine({ ...server.options(), clock }, { retry_policy: { max_attempts: 2 } });
  const { id } = await engine.start("ask", "hi");
  for await (const { payload } of engine.events(id, { types: ["step.retrying"] })) {
    expect((payload.value as any).until - clock.now()).toBeGreaterThan(3_590_000);
    break;
  }
  expect(server.requests).toHaveLength(1);
  clock.advance(3_600_000);
  expect((await engine.wait(id)).output).toMatchObject({ text: "ok" });
});

test.each([
  [429, { code: "insufficient_quota" }, "model_quota", "add credit"],
  [400, { message: "Your credit balance is too low" }, "model_quota", "add credit"],
  [400, { message: "API key not valid." }, "model_auth", "no key was sent: name one as providers.p.secret"],
  [400, { code: "context_length_exceeded" }, "model_context", "shorten the prompt"],
  [400, { message: "prompt is too long: 3 tokens > 2 maximum" }, "model_context", "shorten the prompt"],
  [404, {}, "unknown_model", "check the model's name"],
  [422, { message: "temperature is odd" }, "model_rejected", "p/small answered 422: temperature is odd"],
])("a %i with %j is %s, permanent and free", async (status, error, code, advice) => {
  const run = await (await modelEngine((await refusing(status, error)).options())).ask("hi");
  expect(run.error).toMatchObject({ code, permanent: true, message: expect.stringContaining(advice) });
  expect(run.usage.tokens).toBe(0);
});

test("a server that is down costs nothing, and a gateway's timeout is charged in full", async () => {
  const server = await refusing(504, {});
  const timedOut = await (await modelEngine(server.options())).ask("hi");
  expect(timedOut.usage.tokens).toBeGreaterThan(8192);
  const gone = await wire(answering());
  gone.close();
  const run = await (await modelEngine(gone.options())).ask("hi");
  expect(run.error).toMatchObject({ code: "model_unavailable", message: expect.stringContaining(gone.url) });
  expect(run.usage.tokens).toBe(0);
});

const started = {
  "openai-compatible": [chunk("half")],
  google: [{ candidates: [{ content: { parts: [{ text: "half" }] } }] }],
  anthropic: [
    { type: "message_start", message: { usage: { input_tokens: 3 } } },
    { type: "content_block_start", index: 0, content_block: { type: "text", text: "" } },
    { type: "content_block_delta", index: 0, delta: { type: "text_delta", text: "half" } },
  ],
  openai: [
    { type: "response.output_item.added", output_index: 0, item: { type: "message", id: "m" } },
    { type: "response.output_text.delta", item_id: "m", output_index: 0, delta: "half" },
  ],
};

test.each(Object.entries(started))("a stream of %s that closes politely halfway is no answer", async (type, events) => {
  const server = await wire((response) => response.end(sse(...events)));
  const run = await (await modelEngine(server.options({ type }))).ask("hi");
  expect(run.error.code).toBe("model_interrupted");
  expect(run.usage.tokens).toBeGreaterThan(8192);
});

test("Google's count so far does not pass for the usage of a cut stream", async () => {
  const usageMetadata = { promptTokenCount: 3, candidatesTokenCount: 1 };
  const server = await wire((response) => response.end(sse({ ...started.google[0], usageMetadata })));
  const run = await (await modelEngine(server.options({ type: "google" }))).ask("hi");
  expect(run.usage.tokens).toBeGreaterThan(8192);
});

test("an incomplete response of OpenAI fails", async () => {
  const usage = { input_tokens: 3, output_tokens: 20 };
  const end = { type: "response.incomplete", response: { incomplete_details: { reason: "max_output_tokens" }, usage } };
  const server = await wire((response) => response.end(sse(...started.openai, end)));
  const run = await (await modelEngine(server.options({ type: "openai" }))).ask("hi");
  expect([run.error.code, run.usage.tokens]).toEqual(["model_truncated", 23]);
  expect(server.requests[0].body).toMatchObject({ store: false, max_output_tokens: 8192 });
});

test.each([
  ["before its headers", ""],
  ["in the middle", sse(chunk("half"))],
])("a provider that falls silent %s is dropped", async (_when, start) => {
  const server = await wire((response) => start && response.write(start));
  const run = await (await modelEngine(server.options({ stall_timeout: "150ms" }))).ask("hi");
  expect(run.error).toMatchObject({ code: "model_interrupted", message: expect.stringContaining("stall_timeout") });
});

test.each([
  [sse(chunk("half"), { error: { message: "overloaded" } }), "model_interrupted"],
  [sse(chunk("", "content_filter")), "model_refused"],
  ["<html>a home page</html>", "model_interrupted"],
  [sse(chunk("x".repeat(6000), "stop")), "too_large"],
])("a 200 that is no answer fails (%#)", async (body, code) => {
  const server = await wire((response) => response.end(body));
  const run = await (await modelEngine({ ...server.options(), limits: { valueBytes: 5000 } })).ask("hi");
  expect(run.error.code).toBe(code);
});

test("a redirect is not followed", async () => {
  const other = await wire(answering());
  const server = await wire((response) => response.writeHead(307, { location: other.url }).end());
  const run = await (await modelEngine(server.options())).ask("hi");
  expect([run.error.code, other.requests]).toEqual(["model_rejected", []]);
});

import { describe, expect, test } from "vitest";
import { lastText, mockModel } from "./mock-model.ts";
import { modelEngine } from "./model-engine.ts";
import { sse, wire } from "./model-wire.ts";

const tools = [
  {
    name: "fs.read",
    description: "Reads.",
    input_schema: { type: "object", properties: { path: { type: "string" } } },
  },
  { name: "shout", input_schema: { type: "string" } },
];

test("signed reasoning goes back to Anthropic as it came", async () => {
  const block = (index, content_block, ...deltas) => [
    { type: "content_block_start", index, content_block },
    ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
    { type: "content_block_stop", index },
  ];
  const events = [
    { type: "message_start", message: { usage: { input_tokens: 10, cache_read_input_tokens: 90 } } },
    ...block(
      0,
      { type: "thinking", thinking: "" },
      { type: "thinking_delta", thinking: "hm" },
      { type: "signature_delta", signature: "sig" },
    ),
    ...block(1, { type: "text", text: "" }, { type: "text_delta", text: "yes" }),
    { type: "message_delta", delta: { stop_reason: "end_turn" }, usage: { output_tokens: 5 } },
    { type: "message_stop" },
  ];
  const server = await wire((response) => response.end(sse(...events)));
  const { ask } = await modelEngine(server.options({ type: "anthropic" }, "claude-sonnet-4-5"));
  const { output } = await ask("well?");
  expect(output).toMatchObject({ text: "yes", usage: { tokens: 105, cached_tokens: 90, usd: 0.000132 } });
  await ask({ prompt: "well?", messages: [output.message, { role: "user", content: "why?" }] });
  expect(server.requests[1].body.messages[1].content).toEqual([
    { type: "thinking", thinking: "hm", signature: "sig" },
    { type: "text", text: "yes" },
  ]);
});

test.each([
  ["openai-compatible", "small", (body) => body.response_format?.json_schema, { strict: false }],
  ["openai", "gpt-4o", (body) => body.text?.format, { type: "json_schema", strict: false }],
  ["anthropic", "claude-sonnet-4-5", (body) => body.output_config?.format, { type: "json_schema" }],
  ["google", "gemini-2.5-pro", ({ generationConfig: { responseSchema: schema } }) => schema && { schema }, {}],
])("%s gets a schema for its own JSON mode only where that is asked for and can work", async (type, id, read, form) => {
  const schema = { type: "object", properties: { n: { type: "integer" } } };
  const server = await wire((response) => response.writeHead(400).end());
  const { ask } = await modelEngine(server.options({ type, structured_output: true }, id));
  await ask({ prompt: "hi", schema });
  await ask({ prompt: "hi", schema, tools });
  await ask({ prompt: "hi", schema: { type: "array" } });
  await (await modelEngine(server.options({ type }, id))).ask({ prompt: "hi", schema });
  const [first, ...others] = server.requests.map(({ body }) => read(body));
  expect(first).toMatchObject({ ...form, schema });
  expect(others).toEqual([undefined, undefined, undefined]);
});

describe.each([
  ["local/small", "/v1/chat/completions"],
  ["openai/gpt-4o", "/v1/responses"],
  ["anthropic/claude-sonnet-4-5", "/v1/messages"],
  ["google/gemini-2.5-pro", "/v1beta/models/gemini-2.5-pro:streamGenerateContent"],
])("%s", (model, route) => {
  test("answers, and is charged what it used", async () => {
    const mock = await mockModel((request) => ({ text: `re: ${lastText(request)}`, inputTokens: 20, outputTokens: 7 }));
    const { ask } = await modelEngine(mock.options);
    const run = await ask({ model, system: "Be brief.", prompt: "héllo" });
    expect(run.error).toBeUndefined();
    expect(run.output).toMatchObject({ text: "re: héllo", tool_calls: [], finish_reason: "stop", model });
    expect(run.output.usage).toMatchObject({ ...run.usage, tokens: 27, input_tokens: 20, output_tokens: 7 });
    expect(mock.requests[0].messages[0]).toMatchObject({ role: "system", content: "Be brief." });
    expect(mock.server.getLastRequest()?.path.split("?")[0]).toBe(route);
  });

  test("reports tool calls under Regraft's names, and takes their results back", async () => {
    const calls = [
      { name: "fs_read", input: { path: "a" } },
      { name: "shout", input: { input: "hey" } },
    ];
    const mock = await mockModel((_request, count) => (count === 1 ? { calls } : "done"));
    const { ask } = await modelEngine(mock.options);
    const { output } = await ask({ model, prompt: "go", tools });
    expect(output.finish_reason).toBe("tool_calls");
    expect(output.tool_calls).toEqual([
      { id: expect.any(String), name: "fs.read", input: { path: "a" } },
      { id: expect.any(String), name: "shout", input: "hey" },
    ]);
    expect(mock.requests[0].tools?.map((tool) => tool.function.name)).toEqual(["fs_read", "shout"]);

    const results = output.tool_calls.map(({ id, name }) => ({ id, name, output: { from: name } }));
    const next = await ask({ model, prompt: "go", tools, messages: [output.message, { role: "tool", results }] });
    expect(next.output.text).toBe("done");
    const sent = mock.requests[1].messages;
    expect(sent.flatMap((each) => each.tool_calls ?? []).map((call) => call.function.name)).toEqual([
      "fs_read",
      "shout",
    ]);
    expect(sent.filter(({ role }) => role === "tool").map(({ content }) => content)).toEqual([
      expect.stringContaining("fs.read"),
      expect.stringContaining("shout"),
    ]);
  });

  test.each([
    [429, { code: "model_throttled", retryAfterMs: 7000 }],
    [503, { code: "model_unavailable" }],
    [401, { code: "model_auth", permanent: true }],
  ])("a %i is asked once and costs nothing", async (status, fault) => {
    const mock = await mockModel(() => ({ status, retryAfter: 7, error: { message: "not now" } }));
    const run = await (await modelEngine(mock.options)).ask({ model, prompt: "hi" });
    expect(run.error).toMatchObject({ ...fault, message: expect.stringContaining(`answered ${status}: not now`) });
    expect(Boolean(run.error.permanent)).toBe(status === 401);
    expect([mock.requests.length, run.usage.tokens]).toEqual([1, 0]);
  });

  test("a cut stream fails, and is charged in full", async () => {
    const mock = await mockModel(() => "word ".repeat(50), { chunkSize: 5, truncateAfterChunks: 8, latency: 2 });
    const run = await (await modelEngine(mock.options)).ask({ model, prompt: "hi", max_output_tokens: 500 });
    expect(run.error.code).toBe("model_interrupted");
    expect(run.usage.tokens).toBeGreaterThan(500);
  });

  // aimock leaves out the `incomplete_details` of OpenAI, so model-faults.test.ts has that case.
  if (model.startsWith("openai/")) return;
  test("an answer that reaches its cap fails, and is charged what it used", async () => {
    const mock = await mockModel(() => ({ text: "so far", finish: "length", inputTokens: 3, outputTokens: 50 }));
    const run = await (await modelEngine(mock.options)).ask({ model, prompt: "hi", max_output_tokens: 50 });
    expect(run.error).toMatchObject({ code: "model_truncated", permanent: true, output: { text: "so far" } });
    expect(run.usage.tokens).toBe(53);
  });
});

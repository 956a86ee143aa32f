import { expect, test } from "vitest";
import { loadConfig } from "../../src/daemon/config.ts";
import { createEngine } from "../../src/runtime/index.ts";
import { createProject } from "../e2e/project.ts";
import { mockModel } from "./mock-model.ts";
import { modelEngine } from "./model-engine.ts";
import { answering, wire } from "./model-wire.ts";

const png = Buffer.from("89504e470d0a1a0a0000", "hex");

test("a prompt takes images, PDFs and text files, by their content", async () => {
  const server = await wire(answering());
  const { dir } = createProject({ "shot.jpg": png, "a.pdf": "%PDF-1.7", "notes.md": "\uFEFFsee me" });
  const { ask } = await modelEngine({ ...server.options(), dir });
  const inline = `data:image/png;base64,${png.toString("base64")}`;
  await ask({ prompt: ["look", { image: "shot.jpg" }, { image: inline }, { file: "a.pdf" }, { file: "notes.md" }] });
  expect(server.requests[0].body.messages[0].content).toEqual([
    { type: "text", text: "look" },
    { type: "image_url", image_url: { url: inline } },
    { type: "image_url", image_url: { url: inline } },
    { type: "file", file: { filename: "a.pdf", file_data: `data:application/pdf;base64,${btoa("%PDF-1.7")}` } },
    { type: "text", text: '<file name="notes.md">\nsee me\n</file>' },
  ]);
});

test("a wrong input says what is wrong, costs nothing and sends nothing", async () => {
  const server = await wire(answering());
  const { dir } = createProject({ "notes.md": "text", ".regraft/admin.token": "x" });
  const { ask } = await modelEngine({ ...server.options(), dir });
  const linked = { role: "assistant", content: [{ type: "file", data: server.url, mediaType: "image/png" }] };
  const cases: [input: unknown, code: string, message: string][] = [
    [" ", "invalid_input", "the prompt is empty"],
    [{ system: "x" }, "invalid_input", "give prompt or messages"],
    [{ promt: "x" }, "invalid_input", "promt"],
    [{ messages: [{ role: "user" }] }, "invalid_input", "content"],
    [{ prompt: [{ file: "../elsewhere" }] }, "outside_root", "leads outside"],
    [{ prompt: [{ file: ".regraft/admin.token" }] }, "outside_root", "out of reach"],
    [{ prompt: [{ file: "gone.txt" }] }, "file_not_found", "does not exist"],
    [{ prompt: [{ image: "notes.md" }] }, "invalid_input", "is not a PNG"],
    [{ prompt: [{ image: `${server.url}/a.png` }] }, "invalid_input", "downloads nothing"],
    [{ prompt: "x", messages: [linked] }, "invalid_input", "content"],
    [{ prompt: "x", model: "q/small" }, "unknown_model", 'there is no provider "q"'],
    [{ prompt: "x", model: "p/" }, "unknown_model", "no model is named"],
  ];
  for (const [input, code, message] of cases) {
    const { error, usage } = await ask(input);
    expect([error, usage.tokens]).toMatchObject([{ code, message: expect.stringContaining(message) }, 0]);
  }
  expect(server.requests).toEqual([]);
});

test("a model is found by its name, its provider, the step's config or the default", async () => {
  const server = await wire(answering());
  const { ask } = await modelEngine(server.options(), { config: { model: "p/configured" } });
  for (const more of [{}, { model: "bare" }, { model: "p/a/b" }, { provider: "p", model: "openai/c" }])
    await ask({ prompt: "x", ...more });
  expect(server.requests.map(({ body }) => body.model)).toEqual(["configured", "bare", "a/b", "openai/c"]);
  const { providers } = server.options();
  const run = await (await modelEngine({ providers })).ask({ prompt: "x", model: "bare" });
  expect(run.error).toMatchObject({ code: "unknown_model", message: expect.stringContaining("names no provider") });
});

test("tools whose names collide stay apart, and a call that cannot be made says why", async () => {
  const mock = await mockModel(({ tools = [] }) => ({
    calls: [...tools.map((tool) => ({ name: tool.function.name })), { name: "a_b", input: "{oops" }, { name: "nope" }],
  }));
  const names = ["a.b", "a_b", "a/b", "9".repeat(80)];
  const { output } = await (
    await modelEngine(mock.options)
  ).ask({ prompt: "x", tools: names.map((name) => ({ name })) });
  for (const tool of mock.requests[0].tools!) expect(tool.function.name).toMatch(/^[A-Za-z_][\w-]{0,63}$/);
  expect(output.tool_calls.map(({ name, error }) => [name, error])).toEqual([
    ...names.map((name) => [name, undefined]),
    ["a_b", "the arguments are not valid JSON"],
    ["nope", expect.stringContaining('there is no tool "nope"')],
  ]);
  expect(output.message.content).toHaveLength(6);
});

test.each([
  ["providers:\n  a: { type: opnai }", /2:14 .*\n +did you mean "openai"/],
  ["providers:\n  a: { type: openai-compatible }", /2:\d+ +a needs base_url/],
  ["providers:\n  openai: { base_url: localhost:80 }", /2:23 +base_url must be an http/],
  ["providers:\n  openai: { api_key: x }", /2:13 +a key does not belong in this file/],
  ["providers:\n  openai: { concurrency: 0 }", /2:26 +concurrency must be a whole number from 1/],
  ["default_model: gpt-4o", /1:16 +"gpt-4o" must be written as provider\/model/],
  ["default_model: antropic/x", /1:16 +there is no provider "antropic"\n +did you mean "anthropic"/],
  ["prices:\n  openai/x: { input: 1 }", /2:\d+ +openai\/x needs output/],
])("regraft.yaml with %j is refused at its place", (yaml, message) => {
  expect(() => loadConfig({ dir: createProject({ "regraft.yaml": yaml }).dir }, {})).toThrow(message);
});

test("createEngine checks the same, and two engines keep their own providers", async () => {
  await expect(createEngine({ defaultModel: "nobody/x" })).rejects.toThrow(/defaultModel.*no provider "nobody"/);
  const servers = [await wire(answering()), await wire(answering())];
  const engines = [await modelEngine(servers[0].options()), await modelEngine(servers[1].options())];
  for (const { ask } of [...engines, engines[0]]) await ask("x");
  expect(servers.map(({ requests }) => requests.length)).toEqual([2, 1]);
});

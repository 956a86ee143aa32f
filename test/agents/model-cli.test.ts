import { expect, test } from "vitest";
import { createProject } from "../e2e/project.ts";
import { mockModel } from "./mock-model.ts";
import { modelEngine } from "./model-engine.ts";
import { wire } from "./model-wire.ts";

const key = "sk-test-0123456789abcdef";

test("a vendor's key works unconfigured, and reaches no error, child or other provider", async () => {
  const refusal = JSON.stringify({ error: { message: `Incorrect API key provided: ${key}` } });
  const [vendor, other] = await Promise.all([0, 1].map(() => wire((response) => response.writeHead(401).end(refusal))));
  const steps = [
    { id: "usual", tool: "model", input: { model: "openai/gpt-4o", prompt: "hi" } },
    { id: "child", tool: "exec", input: { command: ["env"] } },
  ];
  const project = createProject({
    "regraft.yaml": { providers: { proxy: { type: "openai", base_url: other.url } } },
    "workflows/w.json": { on_failure: "continue", steps },
    "workflows/proxied.json": { steps: [{ id: "a", tool: "model", input: { model: "proxy/gpt-4o", prompt: "hi" } }] },
  });
  Object.assign(project.env, { OPENAI_API_KEY: key, OPENAI_BASE_URL: vendor.url });
  const run = await project.json("run", "w");
  expect(vendor.requests[0].headers.authorization).toBe(`Bearer ${key}`);
  expect(run.steps[0].error.message).toMatch(/provided: \[secret\]; check the key in OPENAI_API_KEY/);
  expect(run.steps[1].output.stdout).toContain("OPENAI_BASE_URL");
  expect(JSON.stringify(run)).not.toContain(key);
  await project.cli(["run", "proxied"]);
  expect(other.requests).toHaveLength(1);
  expect(JSON.stringify(other.requests)).not.toContain(key);
});

test("an answer streams in few pieces, masked, unnumbered and whole before its step ends", async () => {
  const mock = await mockModel(() => `${"word ".repeat(40)}${key} ends`, { chunkSize: 2, latency: 1 });
  const options = { ...mock.options, secrets: { K: key } };
  const { engine } = await modelEngine(options, { input: "say {{.secrets.K}}" });
  const { id } = await engine.start("ask");
  const pieces: string[] = [];
  for await (const { payload, seq } of engine.events(id, { types: ["step.progress", "step.completed"] })) {
    if (payload.case !== "stepProgress") break;
    expect(seq).toBe(0);
    pieces.push(payload.value.message);
  }
  expect(pieces.join("")).toBe(`${"word ".repeat(40)}[secret] ends`);
  expect(pieces.length).toBeGreaterThan(1);
  expect(pieces.length).toBeLessThan(100);
});

test("the command line shows usage, and an agent's transcript", async () => {
  const calls = [{ name: "echo", input: { say: "ping" } }];
  const mock = await mockModel((_request, count) => ({
    inputTokens: 95,
    ...(count === 1 ? { calls } : { text: "pong" }),
  }));
  const project = createProject({
    "regraft.yaml": { ...mock.config, prices: { "local/small": { input: 100, output: 100 } } },
    "workflows/w.json": {
      steps: [{ id: "a", agent_type: "llm", input: "go", config: { system: "Be brief.", tools: ["echo"] } }],
    },
  });
  await project.serve();
  const { id } = await project.json("run", "w");
  expect((await project.cli(["runs", "list"])).stdout).toMatch(/USAGE[^]* 200 tokens, \$0\.0200/);
  const { stdout } = await project.cli(["runs", "show", id, "--step", "a"]);
  expect(
    stdout
      .slice(stdout.lastIndexOf("  system"))
      .replace(/^a\/\S+/m, "TURN")
      .split("\n"),
  ).toEqual([
    "  system  Be brief.",
    "  user    go",
    '  calls   echo {"say":"ping"}',
    "",
    "TURN  100 tokens, $0.0100",
    '  result  echo: {"say":"ping"}',
    "  model   pong",
    "",
  ]);
});

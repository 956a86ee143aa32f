import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { expect, onTestFinished, test, vi } from "vitest";
import { compileSchema } from "../../src/model/schema.ts";
import { bin, createProject, type Project } from "../e2e/project.ts";

const echo = (fields = {}) => ({ output: "{{.a}}", steps: [{ id: "a", tool: "echo" }], ...fields });
const files = {
  "workflows/greet.json": echo({
    description: "Greets",
    input_schema: { type: "object", properties: { name: { type: "string" }, any: true }, required: ["name"] },
  }),
  "workflows/list.json": echo({
    input_schema: { type: "array", items: { $ref: "#/$defs/n" }, $defs: { n: { type: "number" } } },
  }),
  "workflows/größe.json": echo(),
  "workflows/fails.json": { steps: [{ id: "a", tool: "exec", input: { command: ["false"] } }] },
  "workflows/slow.json": { steps: [{ id: "a", tool: "sleep", input: "1h" }] },
  "workflows/gated.json": echo({ steps: [{ id: "a", tool: "echo", interrupt: { message: "Ship it?" } }] }),
};
const patiently = { timeout: 8000 };

async function connect(p: Project, { args = [] as string[], env = {}, mode = "legacy" as "legacy" | "auto" } = {}) {
  const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode } });
  const launch = { command: process.execPath, args: [bin, "mcp", ...args], cwd: p.dir, env, stderr: "ignore" } as const;
  await client.connect(new StdioClientTransport(launch));
  onTestFinished(() => client.close());
  const call = (name: string, given = {}, options = {}): Promise<any> =>
    client.callTool({ name, arguments: given }, options);
  return { client, call };
}

/** Calls `slow`, and resolves once its run has an id. */
function startSlow(call: Awaited<ReturnType<typeof connect>>["call"], signal?: AbortSignal) {
  return new Promise<string>((resolve) => {
    const onprogress = ({ message }: { message: string }) => resolve(message.replace("run ", ""));
    call("slow", {}, { signal, onprogress }).catch(() => {});
  });
}

test("with no daemon, workflows are tools whatever their input, and a daemon can start meanwhile", async () => {
  const p = createProject(files);
  const { client, call } = await connect(p);
  const { tools } = await client.listTools();
  const odd = tools.find(({ title }) => title === "größe")!.name;
  expect(odd).toMatch(/^gr_e_\w{8}$/);
  expect(tools.map(({ name }) => name)).toEqual(["fails", "gated", "greet", odd, "list", "slow", "regraft_wait"]);
  expect(tools[2]).toMatchObject({ description: "Greets", inputSchema: { required: ["name"] } });
  const wrapped = compileSchema(tools[4]!.inputSchema as never);
  expect([wrapped.check({ input: [1] }), wrapped.check({ input: ["x"] })]).toEqual([undefined, expect.any(String)]);

  expect((await call("greet", { name: "{{.x}}" })).structuredContent).toEqual({ name: "{{.x}}" });
  expect((await call("list", { input: [1, 2] })).content).toEqual([{ type: "text", text: "[1,2]" }]);
  expect((await call(odd, { input: "plain" })).content).toEqual([{ type: "text", text: "plain" }]);
  for (const [name, given, text] of [
    ["greet", {}, /name/],
    ["list", { items: [] }, /no argument "items"/],
    ["fails", {}, /^Run wf_\S+ failed at a: .*code 1/],
    ["regraft_wait", { run_id: "wf_none" }, /wf_none/],
  ] as const) {
    expect(await call(name, given)).toMatchObject({ isError: true, content: [{ text: expect.stringMatching(text) }] });
  }
  await expect(call("gret")).rejects.toThrow('did you mean "greet"');

  await vi.waitFor(() => p.serve(), { ...patiently, interval: 1000 });
  expect((await call("list", { input: [3] })).content[0].text).toBe("[3]");
});

test("a gate answers with the run's id, and only a person opens it", async () => {
  const p = createProject(files);
  const { call } = await connect(p, { mode: "auto" });
  const { structuredContent, content, isError } = await call("gated", { input: "go" });
  const { run_id, status } = structuredContent;
  expect([status, isError]).toEqual(["waiting", undefined]);
  const [, interrupt] = /Ship it\?\n {2}regraft approve (\S+)/.exec(content[0].text)!;
  expect((await call("regraft_wait", { run_id })).structuredContent.status).toBe("waiting");
  await p.cli(["approve", interrupt!]);
  expect((await call("regraft_wait", { run_id })).content[0].text).toBe("go");
});

test("through --server: progress, cancellation, new workflows, and a run that outlives its client", async () => {
  const p = createProject(files);
  const daemon = await p.serve();
  const { client, call } = await connect(p, { args: ["--server", daemon.grpc], env: { REGRAFT_TOKEN: daemon.token } });
  const told: string[] = [];
  await call("list", { input: [] }, { onprogress: ({ message }: any) => told.push(message) });
  expect(told.slice(0, 2)).toEqual([expect.stringMatching(/^run wf_/), "a started"]);

  const stop = new AbortController();
  const cancelled = await startSlow(call, stop.signal);
  stop.abort();
  expect((await p.json("runs", "wait", cancelled)).status).toBe("RUN_STATUS_CANCELLED");

  const changed = new Promise((resolve) => client.setNotificationHandler("notifications/tools/list_changed", resolve));
  p.write("workflows/new.json", echo());
  await changed;
  expect((await client.listTools()).tools.map(({ name }) => name)).toContain("new");

  const left = await startSlow(call);
  await client.close();
  expect((await p.json("runs", "show", left)).status).toMatch(/RUNNING|WAITING/);
});

test("stdout has nothing but the protocol, and the end of stdin ends the command", async () => {
  const p = createProject({
    "workflows/broken.yaml": "steps: 1",
    "workflows/loud.ts": `export default { name: "loud", run() { console.log("noise"); return "done"; } };`,
  });
  const running = p.start(["mcp"]);
  const send = (message: object) => running.child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  const clientInfo = { name: "test", version: "1" };
  send({ id: 1, method: "initialize", params: { protocolVersion: "2025-06-18", capabilities: {}, clientInfo } });
  send({ id: 2, method: "tools/call", params: { name: "loud" } });
  await running.prints(/"done"/);
  running.child.stdin.end();
  const { code, stdout, stderr } = await running.ended;
  expect(
    stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line).id),
  ).toEqual([1, 2]);
  expect([code, stderr]).toEqual([0, expect.stringContaining("broken.yaml")]);
});

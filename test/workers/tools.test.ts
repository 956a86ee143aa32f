import { expect, test } from "vitest";
import { refusalOf } from "../api/served.ts";
import { connect, startFleet } from "./fleet.ts";

const plugin = (tool: string) => `export default { name: "mine", tools: { ${tool}: { run: () => "local" } } };`;

test("a worker's offer is refused for a name that is taken, and for what is wrong in it", async () => {
  const fleet = await startFleet({ "plugins/mine.mjs": plugin("shout") });
  const cases: [object, RegExp][] = [
    [{ tools: [{ name: "echo" }] }, /^duplicate_id .*"echo" belongs to/],
    [{ tools: [{ name: "llm" }] }, /^duplicate_id/],
    [{ tools: [{ name: "work" }, { name: "shout" }] }, /^duplicate_id .*plugins\/mine.mjs/],
    [{ tools: [{ name: "two words" }] }, /^invalid_plugin .*a name is made of/],
    [{ tools: [{ name: "a", inputSchemaJson: '{"type":"text"}' }] }, /^invalid_plugin tool "a": input/],
    [{ tools: [{ name: "a", outputSchemaJson: "{" }] }, /^invalid_request output_schema_json of tool "a"/],
    [{ tools: [{ name: "a" }, { name: "a" }] }, /offered twice/],
    [{ tools: [] }, /tools is empty/],
    [{ capacity: 10_001 }, /capacity is 10001/],
    [{ worker: "" }, /worker is missing/],
  ];
  for (const [terms, expected] of cases) {
    const { code, message } = await refusalOf(fleet.connect("w", terms));
    expect(`${code} ${message}`).toMatch(expected);
  }
  expect(await refusalOf(fleet.start())).toMatchObject({ code: "unknown_tool" });
});

test("a plugin that comes later takes its name from the workers", async () => {
  const fleet = await startFleet();
  await fleet.connect("w");
  fleet.project.write("plugins/mine.mjs", plugin("work"));
  await fleet.served.daemon.rescan();
  expect((await fleet.end(await fleet.start())).output).toBe("local");
});

test("no worker can report on another's call, and revoking a token ends its stream", async () => {
  const fleet = await startFleet();
  const [ours, theirs] = [await fleet.dial("ours", "fleet"), await fleet.dial("theirs", "fleet")];
  const holder = await connect(ours, "w");
  const runId = await fleet.start();
  const call = await holder.call();
  const [namesake, sibling] = [await connect(theirs, "w"), await connect(ours, "sibling")];
  expect([await namesake.finish(call, 1), await sibling.finish(call, 2)]).toEqual([false, false]);
  expect((await theirs.workers.reportCall({ worker: "w", callId: call.id, log: "x" })).accepted).toBe(false);
  await holder.finish(call, 3);
  expect((await fleet.end(runId)).output).toBe(3);

  await fleet.client.admin.revokeToken({ name: "theirs" });
  expect(await refusalOf(namesake.call())).toMatchObject({ status: "unauthenticated" });
  await fleet.connected(2);
});

test("a tool belongs to the name and groups of the token that first offered it, until it is forgotten", async () => {
  const fleet = await startFleet();
  await connect(await fleet.dial("first", "fleet"), "w");
  await fleet.restart();
  const stranger = await fleet.dial("stranger", "others");
  expect(await refusalOf(connect(stranger, "w", { tools: [{ name: "own" }, { name: "work" }] }))).toMatchObject({
    status: "permission_denied",
    message: expect.stringMatching(/"work" belongs to the token "first".*fleet.*plugins forget work/),
  });

  await fleet.client.admin.revokeToken({ name: "first" });
  const rotated = await connect(await fleet.dial("first"), "w", { tools: [{ name: "work" }, { name: "own" }] });
  const mate = await connect(await fleet.dial("mate", "fleet", "others"), "w");
  expect((await refusalOf(connect(stranger, "w"))).code).toBe("forbidden");
  for (const worker of [rotated, mate]) worker.close();
  await fleet.connected(0);
  await fleet.client.plugins.forgetTool({ name: "work" });
  const heir = await connect(stranger, "w");
  await fleet.start();
  expect((await heir.call()).inputJson).toBe('"in"');
});

test("logs, usage and failures are kept, with secrets masked", async () => {
  const fleet = await startFleet();
  const secret = "hunter2-hunter2";
  await fleet.client.admin.setSecret({ name: "KEY", value: secret });
  const worker = await fleet.connect("w");
  const runId = await fleet.start({
    input: "{{.secrets.KEY}}",
    retry_policy: { max_attempts: 2, initial_delay: "0s" },
  });
  const first = await worker.call();
  expect(first.inputJson).toContain(secret);
  const report = (news: object) => fleet.client.workers.reportCall({ worker: "w", callId: first.id, ...news });
  await report({ log: `saw ${secret}`, level: "warn", usage: { tokens: 5 } });
  expect((await refusalOf(report({ usage: { usd: -1 } }))).status).toBe("invalid_argument");
  await worker.finish(first, secret, { error: { message: `bad ${secret}`, code: "mine", stack: secret } });
  await worker.finish(await worker.call(), { key: secret }, { usage: { tokens: 2, usd: 0.5 } });

  expect(await fleet.end(runId)).toMatchObject({ output: { key: "[secret]" }, usage: { tokens: 7, usd: 0.5 } });
  const { attempts } = await fleet.client.runs.getStep({ runId, path: "a" });
  expect(attempts[0]).toMatchObject({
    error: { code: "mine", message: "bad [secret]" },
    logs: [{ level: "warn", message: "saw [secret]" }],
  });
  expect(JSON.stringify((await fleet.history(runId)).map(({ event }) => event?.payload))).not.toContain(secret);
});

test("schemas, sizes and JSON are checked on both sides of a call", async () => {
  const fleet = await startFleet();
  const schemas = { inputSchemaJson: '{"type":"string"}', outputSchemaJson: '{"type":"number"}' };
  const worker = await fleet.connect("w", { tools: [{ name: "work", ...schemas }] });
  expect((await fleet.end(await fleet.start({}, 1))).error?.code).toBe("invalid_input");
  expect((await fleet.end(await fleet.start({}, "x".repeat(2 ** 22)))).error).toMatchObject({
    code: "too_large",
    message: expect.stringContaining("max_message_bytes"),
  });
  for (const outputJson of ['"text"', "NaN"]) {
    const runId = await fleet.start();
    await worker.finish(await worker.call(), null, { outputJson });
    expect((await fleet.end(runId)).error?.code).toBe("invalid_output");
  }
});

test("the command lists remote tools and their workers, and forgets a tool for good once they are gone", async () => {
  const fleet = await startFleet();
  const cli = async (...args: string[]) => (await fleet.project.cli(["plugins", ...args])).text;
  const worker = await fleet.connect("box-1", { capacity: 3 });
  expect(await cli()).toMatch(/^work +tool +\(1 worker\).*^box-1 +admin +connected +0\/3 +work$/ms);
  expect(await cli("forget", "work")).toContain("stop its workers first");
  worker.close();
  await fleet.connected(0);
  expect(await cli()).toMatch(/^work +tool +\(workers away\)/m);
  expect(await cli("forget", "work")).toContain("Forgot");
  await fleet.restart();
  expect(await refusalOf(fleet.start())).toMatchObject({ code: "unknown_tool" });
});

test("a call is in the trace of whoever started its run", async () => {
  const fleet = await startFleet({ "workflows/one.json": { steps: [{ id: "a", tool: "work" }] } });
  const worker = await fleet.connect("w");
  const trace = "ab".repeat(16);
  const headers = { traceparent: `00-${trace}-${"cd".repeat(8)}-01`, tracestate: "ours=1" };
  await fleet.served.request("/regraft.v1.RunService/StartRun", { body: '{"workflow":"one"}', headers });
  expect(await worker.call()).toMatchObject({ traceparent: expect.stringContaining(trace), tracestate: "ours=1" });
});

import { createGrpcTransport } from "@connectrpc/connect-node";
import { expect, test } from "vitest";
import { RunService } from "../../src/client/index.ts";
import { exportOf } from "../../src/daemon/telemetry/settings.ts";
import { readTraceContext } from "../../src/model/trace-context.ts";
import { mockModel } from "../agents/mock-model.ts";
import { parkRun, serveFiles, serveProject } from "../api/served.ts";
import { createProject } from "../e2e/project.ts";
import { grpcReceiver, receiver } from "./receiver.ts";

const [traceId, callerId] = ["4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"];
const traceparent = `00-${traceId}-${callerId}-01`;
const named = (spans, name) => spans.find((span) => span.name === name);

async function startOverHttp({ request }, start, headers) {
  const reply = await request("/regraft.v1.RunService/StartRun", { body: JSON.stringify(start), headers });
  return (await reply.json()).run;
}

const calling = (url) => ({
  "workflows/w.json": {
    steps: [
      { id: "fetch", tool: "http", input: { url: `${url}/service` } },
      { id: "own", tool: "place" },
    ],
  },
  "plugins/place.mjs": "export default { name: 'place', tools: { place: { run: (_, ctx) => ctx.trace ?? null } } };",
});

test("the caller's trace goes through the run to what its tools call", async () => {
  const { url, spans, requests } = await receiver();
  const served = await serveFiles({ ...calling(url), "regraft.yaml": { tracing: { endpoint: url } } });
  const run = await startOverHttp(served, { workflow: "w", wait: true }, { traceparent, tracestate: "a=b" });
  await served.stop();

  const [root, fetch, own] = ["run w", "step fetch", "step own"].map((name) => named(spans, name));
  expect(spans).toHaveLength(3);
  expect(root).toMatchObject({ traceId, parent: callerId, state: "a=b", resource: { "service.name": "regraft" } });
  expect(fetch).toMatchObject({ traceId, parent: root.id, attributes: { "gen_ai.tool.name": "http" } });
  expect(requests[0].headers).toMatchObject({ traceparent: `00-${traceId}-${fetch.id}-01`, tracestate: "a=b" });
  expect(run.output.own).toEqual({ traceparent: `00-${traceId}-${own.id}-01`, tracestate: "a=b" });
});

test("with tracing off, tools get the caller's own place, or none", async () => {
  const { url, requests } = await receiver();
  const served = await serveFiles(calling(url));
  await startOverHttp(served, { workflow: "w", wait: true }, { traceparent });
  await startOverHttp(served, { workflow: "w", wait: true }, {});
  await served.stop();
  expect(requests.map(({ headers }) => headers.traceparent)).toEqual([traceparent, undefined]);
});

test("a webhook's trace is the run's, and a step can keep it from a service", async () => {
  const { url, spans, requests } = await receiver();
  const served = await serveFiles({
    "regraft.yaml": { tracing: { endpoint: url } },
    "workflows/w.json": {
      triggers: [{ webhook: { path: "in", verify: "token", secret: "HOOK" } }],
      steps: [{ id: "fetch", tool: "http", input: { url, headers: { traceparent: null } } }],
    },
  });
  await served.client.admin.setSecret({ name: "HOOK", value: "a-long-hook-secret" });
  await served.request("/hooks/in", { body: "{}", token: "a-long-hook-secret", headers: { traceparent } });
  await served.client.runs.waitRun({ runId: (await served.client.runs.listRuns({})).runs[0].id });
  await served.stop();
  expect(named(spans, "run w")).toMatchObject({ traceId, parent: callerId });
  expect(requests[0].headers).not.toHaveProperty("traceparent");
});

test("a caller's choice not to record is followed, and passed on", async () => {
  const { url, spans, requests } = await receiver();
  const served = await serveFiles({ ...calling(url), "regraft.yaml": { tracing: { endpoint: url } } });
  await startOverHttp(served, { workflow: "w", wait: true }, { traceparent: `00-${traceId}-${callerId}-00` });
  await served.stop();
  expect(spans).toEqual([]);
  expect(requests[0].headers.traceparent).toMatch(new RegExp(`^00-${traceId}-\\w{16}-00$`));
});

test("a run that spans a kill has one whole trace, under its gRPC caller", async () => {
  const { url, spans } = await receiver();
  const project = createProject({
    "workflows/inner.json": { steps: [{ id: "gate", tool: "echo", interrupt: {} }] },
    "workflows/w.json": { steps: [{ id: "nested", workflow: "inner" }] },
  });
  Object.assign(project.env, { OTEL_EXPORTER_OTLP_ENDPOINT: url, OTEL_SERVICE_NAME: "flows" });
  const first = await project.serve();
  const headers = { authorization: `Bearer ${first.token}`, traceparent };
  const transport = createGrpcTransport({ baseUrl: `http://${first.grpc}`, idleConnectionTimeoutMs: 1 });
  const { message } = await transport.unary(RunService.method.startRun, undefined, undefined, headers, {
    workflow: "w",
  });
  const runId = message.run!.id;
  const asked = await project.event(runId, "interrupt.requested");
  await first.kill();
  const killedAt = Date.now();

  const second = await project.serve();
  await project.cli(["approve", asked.interruptRequested.id]);
  await project.cli(["runs", "wait", runId]);
  await second.kill("SIGTERM");
  const [gate, nested, root] = spans;
  expect(spans.map(({ name }) => name)).toEqual(["step gate", "step nested", "run w"]);
  expect([gate.parent, nested.parent, root.parent]).toEqual([nested.id, root.id, callerId]);
  expect(root).toMatchObject({ traceId, resource: { "service.name": "flows" } });
  expect([root, nested, gate].map(({ start }) => start < killedAt)).toEqual([true, true, false]);
});

test("model, agent and tool spans have the GenAI attributes, and no span has a run's data", async () => {
  const { url, spans, requests } = await receiver();
  const replies = [
    { calls: [{ name: "echo", input: { input: "private-argument" } }], inputTokens: 30, outputTokens: 7 },
    { status: 400, error: { message: "private-complaint" } },
  ];
  const model = await mockModel((_, count) => replies[count - 1]);
  const served = await serveFiles({
    "regraft.yaml": { ...model.config, tracing: { endpoint: url } },
    "plugins/helper.agent.yaml": { model: "local/large", tools: ["echo"] },
    "workflows/w.json": { steps: [{ id: "ask", agent_type: "helper", input: "private-prompt" }] },
  });
  const { run } = await served.client.runs.startRun({ workflow: "w", wait: true });
  await served.stop();

  expect(run?.error?.message).toContain("private-complaint");
  expect(spans.map(({ name }) => name)).toEqual([
    "chat large",
    "execute_tool echo",
    "chat large",
    "invoke_agent helper",
    "run w",
  ]);
  const [chat, tool, refused, agent, root] = spans;
  expect([chat.parent, tool.parent, agent.parent, root.parent]).toEqual([agent.id, agent.id, root.id, undefined]);
  expect(root.traceId).toBe(run?.id.slice(3).replaceAll("-", ""));
  expect(chat.client).toBe(true);
  expect(chat.attributes).toMatchObject({
    "gen_ai.operation.name": "chat",
    "gen_ai.provider.name": "local",
    "gen_ai.request.model": "large",
    "gen_ai.response.finish_reasons": ["tool_calls"],
    "gen_ai.usage.input_tokens": 30,
    "gen_ai.usage.output_tokens": 7,
  });
  expect(tool.attributes).toMatchObject({ "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "echo" });
  expect(agent.attributes).toMatchObject({ "gen_ai.agent.name": "helper", "regraft.usage.tokens": 37 });
  expect([refused.error, refused.attributes["error.type"]]).toEqual([run?.error?.code, run?.error?.code]);
  expect(requests.map(({ body }) => body.toString()).join("")).not.toContain("private-");
});

test("traces go over gRPC, or as JSON, when that is asked for", async () => {
  const [overGrpc, asJson] = [await grpcReceiver(), await receiver()];
  for (const [{ url }, protocol] of [
    [overGrpc, "grpc"],
    [asJson, "http/json"],
  ] as const) {
    const served = await serveFiles({ "regraft.yaml": { tracing: { endpoint: url, protocol } } });
    await served.client.runs.startRun({ workflow: "echo", wait: true });
    await served.stop();
  }
  expect(overGrpc.spans.map(({ name }) => name)).toEqual(["step a", "run echo"]);
  expect(JSON.parse(asJson.requests[0].body.toString()).resourceSpans[0].scopeSpans[0].spans).toHaveLength(2);
});

test("a collector that never answers holds up no run, and a stop only briefly", async () => {
  const { url, requests } = await receiver({ silent: true });
  const served = await serveFiles({ "regraft.yaml": { tracing: { endpoint: url } } });
  const runs = Array.from({ length: 300 }, () => ({ workflow: "echo", wait: true }));
  await served.client.runs.startRuns({ runs });
  await expect.poll(() => requests.length).toBe(1);
  await parkRun(served.client);
  const began = Date.now();
  await served.stop();
  expect(Date.now() - began).toBeLessThan(6000);
  expect((await serveProject(served.project)).errors).toEqual([]);
});

test("OpenTelemetry's variables come before the file, and nothing is exported without an address", () => {
  const file = { endpoint: "http://file:4318/", sample: 0.5 };
  const of = (env) =>
    exportOf(file, Object.fromEntries(Object.entries<string>(env).map(([name, value]) => [`OTEL_${name}`, value])));
  expect(exportOf({}, { OTEL_TRACES_EXPORTER: "otlp" })).toBeUndefined();
  expect([of({ SDK_DISABLED: "TRUE" }), of({ TRACES_EXPORTER: "none" })]).toEqual([undefined, undefined]);
  expect(of({ EXPORTER_OTLP_ENDPOINT: " " })).toMatchObject({ url: "http://file:4318/v1/traces", sample: 0.5 });
  expect(of({ EXPORTER_OTLP_ENDPOINT: "http://base/otel" })?.url).toBe("http://base/otel/v1/traces");
  expect(of({ EXPORTER_OTLP_TRACES_ENDPOINT: "http://exact/in" })?.url).toBe("http://exact/in");
  expect(of({ TRACES_SAMPLER: "traceidratio", TRACES_SAMPLER_ARG: "0.1" })).toMatchObject({
    sample: 0.1,
    followsCaller: false,
  });
  expect(of({ TRACES_SAMPLER: "parentbased_always_off" })).toMatchObject({ sample: 0, followsCaller: true });
  expect(() => of({ EXPORTER_OTLP_PROTOCOL: "udp" })).toThrow(/^OTEL_EXPORTER_OTLP_PROTOCOL must be one of/);
});

test.each([
  [`01-${traceId}-${callerId}-01-more`, traceparent],
  [`${traceparent}-more`, undefined],
  [`ff-${traceId}-${callerId}-01`, undefined],
  [`00-${"0".repeat(32)}-${callerId}-01`, undefined],
  [traceparent.toUpperCase(), undefined],
  [`${traceparent},${traceparent}`, undefined],
])("the traceparent %s is read as %s", (given, read) => {
  expect(readTraceContext((name) => (name === "traceparent" ? given : "a\nb"))).toEqual(
    read && { traceparent: read, tracestate: "" },
  );
});

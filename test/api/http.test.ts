import { once } from "node:events";
import http from "node:http";
import { ConnectError, createClient } from "@connectrpc/connect";
import { createConnectTransport, createGrpcWebTransport } from "@connectrpc/connect-node";
import { expect, test } from "vitest";
import { EventService, RunService } from "../../src/client/index.ts";
import { ErrorInfoSchema } from "../../src/gen/google/rpc/error_details_pb.ts";
import { collect, parkRun, serveFiles } from "./served.ts";

const startRun = "/regraft.v1.RunService/StartRun";

const script = {
  "workflows/s.mjs": `export default { name: "s", description: "Reads", whenToUse: "Often", phases: ["Read"], async run(args, ctx) {
    ctx.phase("Read"); ctx.log("two\\nlines"); ctx.feedback("finding", "found", { n: 1 }); return args.path; } };`,
};

const framesOf = (text: string) =>
  [...text.matchAll(/^id: (\d+)\nevent: (.+)\ndata: (.+)\n\n/gm)].map(([, id, type, data]) => ({
    id,
    type,
    data: JSON.parse(data!),
  }));

test("plain JSON starts a run, and a misspelt field or broken body is refused", async () => {
  const { request } = await serveFiles();
  const body = '{"workflow":"echo","wait":true,"input":{"__proto__":1}}';
  expect(await (await request(startRun, { body })).text()).toContain('"output":{"__proto__":1}');
  for (const [bad, message] of [
    ['{"workflow":"echo","wiat":true}', /wiat/],
    ["{", /StartRunRequest/],
  ] as const) {
    const reply = await request(startRun, { body: bad });
    expect([reply.status, await reply.json()]).toMatchObject([
      400,
      { code: "invalid_argument", message: expect.stringMatching(message) },
    ]);
  }
  const binary = await request(startRun, {
    body: Uint8Array.of(10, 99),
    headers: { "content-type": "application/proto" },
  });
  expect(binary.status).toBe(400);
  const form = await request(startRun, { body, headers: { "content-type": "application/x-www-form-urlencoded" } });
  expect([form.status, await form.text()]).toEqual([415, expect.stringContaining("application/json")]);
});

test("an integer past 2^53 in a JSON request keeps its digits", async () => {
  const { request } = await serveFiles();
  const reply = await request(startRun, { body: '{"workflow":"echo","wait":true,"input":[1234567890123456789, 5]}' });
  expect(await reply.json()).toMatchObject({ run: { output: ["1234567890123456789", 5] } });
});

test.for([createConnectTransport, createGrpcWebTransport])(
  "streams and error details reach a stock client (%#)",
  async (connect) => {
    const { daemon, adminToken } = await serveFiles();
    const transport = connect({ baseUrl: `http://${daemon.http}`, httpVersion: "1.1" });
    const options = { headers: { authorization: `Bearer ${adminToken}` } };
    const runs = createClient(RunService, transport);
    const runId = (await runs.startRun({ workflow: "echo" }, options)).run!.id;
    const events = await collect(createClient(EventService, transport).streamEvents({ runId }, options));
    expect(events.at(-1)?.event?.type).toBe("workflow.completed");
    const refusal = ConnectError.from(await runs.startRun({ workflow: "none" }, options).catch((error) => error));
    expect(refusal.findDetails(ErrorInfoSchema)).toMatchObject([{ reason: "unknown_workflow", domain: "regraft" }]);
  },
);

test("only health and the interrupt page are open, and a GET starts nothing", async () => {
  const { request, client } = await serveFiles();
  const statusOf = async (path: string, token?: string) => (await request(path, { token })).status;
  expect(
    await Promise.all(["/healthz", "/readyz", "/interrupts/x", "/", startRun].map((path) => statusOf(path, ""))),
  ).toEqual([200, 200, 200, 401, 401]);
  expect(await statusOf(`${startRun}?encoding=json&message=${encodeURIComponent('{"workflow":"echo"}')}`)).toBe(405);
  expect(await statusOf("/v1/script-workflows/echo/runs")).toBe(405);
  expect(await statusOf("/v1/script-workflows/%E0")).toBe(400);
  expect((await client.runs.listRuns({})).runs).toEqual([]);
});

test.for([startRun, "/v1/script-workflows/echo/runs"])(
  "%s refuses a stranger before the body is sent",
  async (path) => {
    const { daemon } = await serveFiles();
    const headers = { "content-type": "application/json", "content-length": 10_000_000 };
    const call = http.request(`http://${daemon.http}${path}`, { method: "POST", headers });
    call.flushHeaders();
    const [reply] = await once(call, "response");
    call.destroy();
    expect(reply.statusCode).toBe(401);
  },
);

test("the script routes describe, start, stream and report a script", async () => {
  const { request } = await serveFiles(script);
  const meta = { name: "s", description: "Reads", when_to_use: "Often", phases: [{ title: "Read" }] };
  expect(await (await request("/v1/script-workflows/s")).json()).toEqual(meta);
  expect(await (await request("/v1/script-workflows")).json()).toMatchObject({
    workflows: [{ name: "echo" }, { name: "gated" }, meta],
  });

  const started = await request("/v1/script-workflows/s/runs", { body: '{"args":{"path":"src"}}' });
  const accepted: any = await started.json();
  expect([started.status, accepted]).toEqual([
    202,
    { run_id: expect.stringMatching(/^wf_/), status: "running", workflow_name: "s" },
  ]);
  const run = `/v1/script-workflow-runs/${accepted.run_id}`;
  const frames = framesOf(await (await request(`${run}/events`)).text());
  expect(frames).toMatchObject([
    { type: "workflow.started", data: { workflow: "s" } },
    { type: "workflow.phase.started", data: { phase: "Read" } },
    { type: "workflow.log", data: { message: "two\nlines" } },
    { type: "workflow.finding", data: { message: "found", data: { n: 1 } } },
    { type: "workflow.completed", data: { result: "src" } },
  ]);
  const rest = await request(`${run}/events`, { headers: { "last-event-id": frames[1]!.id! } });
  expect(framesOf(await rest.text())).toEqual(frames.slice(2));
  expect(await (await request(run)).json()).toMatchObject({
    workflow_name: "s",
    status: "completed",
    result_json: '"src"',
    error: "",
  });

  expect((await request(`${run}/resume`, { method: "POST" })).status).toBe(409);
  const misplaced = await request("/v1/script-workflows/s/runs", { body: '{"path":"src"}' });
  expect(await misplaced.json()).toEqual({
    error: { code: "invalid_request", message: expect.stringContaining('"args"') },
  });
  expect((await request("/v1/script-workflow-runs/wf_none/events")).status).toBe(404);
});

test("the stream of a resumed run goes past its old end", async () => {
  const { request, client } = await serveFiles();
  const runId = await parkRun(client);
  const run = `/v1/script-workflow-runs/${runId}`;
  await client.runs.cancelRun({ runId });
  await client.runs.waitRun({ runId });
  expect((await request(`${run}/resume`, { method: "POST" })).status).toBe(202);
  const stream = await request(`${run}/events`);
  await client.runs.waitRun({ runId, orAttention: true });
  const [interrupt] = (await client.interrupts.listInterrupts({ runId })).interrupts;
  await client.interrupts.answerInterrupt({ interruptId: interrupt!.id, approved: true });
  expect(framesOf(await stream.text())).toMatchObject([
    { type: "workflow.started" },
    { type: "workflow.cancelled" },
    { type: "workflow.started", data: { resumed: true } },
    { type: "workflow.completed" },
  ]);
});

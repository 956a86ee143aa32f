import { createHmac } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import { expect, test } from "vitest";
import { createManualClock } from "../../src/model/clock.ts";
import { collect, serveFiles } from "./served.ts";

const secret = "a-long-hook-secret";
const form = "application/x-www-form-urlencoded";
const sign = (body, algorithm = "sha256", key = secret) => createHmac(algorithm, key).update(body).digest();
const hooked = (webhook = {}, trigger = {}, fields = {}) => ({
  triggers: [{ webhook: { path: "in", verify: "github", secret: "HOOK", ...webhook }, ...trigger }],
  output: { input: "{{.input}}", trigger: "{{ trigger }}" },
  steps: [{ id: "a", tool: "echo", input: null }],
  ...fields,
});

async function serve(workflows, files = {}) {
  const named = Object.entries(workflows).map(([id, workflow]) => [`workflows/${id}.json`, workflow]);
  const served = await serveFiles({ ...Object.fromEntries(named), ...files }, createManualClock());
  const { client, daemon } = served;
  await client.admin.setSecret({ name: "HOOK", value: secret });
  async function post(body, headers: any = {}, path = "in") {
    const signed = {
      "content-type": "application/json",
      "x-hub-signature-256": `sha256=${sign(body).toString("hex")}`,
    };
    const response = await fetch(`http://${daemon.http}/hooks/${path}`, {
      method: "POST",
      body,
      headers: { ...signed, ...headers },
    });
    return { status: response.status, ...((await response.json()) as any) };
  }
  async function outputOf({ runs: [{ id }] }: any) {
    await client.runs.waitRun({ runId: id });
    const run: any = await (await served.request(`/v1/script-workflow-runs/${id}`)).json();
    return JSON.parse(run.result_json);
  }
  return { ...served, post, outputOf, runs: async () => (await client.runs.listRuns({})).runs };
}

test("only the secret's holder starts a run, by each way of verifying", async () => {
  const s = await serve({
    github: hooked(),
    hmac: hooked({ path: "hmac", verify: "hmac", header: "X-Proof", algorithm: "sha512" }),
    token: hooked({ path: "a/b", verify: "token" }),
    unset: hooked({ path: "unset", secret: "UNSET" }),
  });
  const body = '{ "a" : 1 }\r\n';
  const status = async (path, headers) => (await s.post(body, headers, path)).status;
  const hex = sign(body).toString("hex");
  for (const proof of ["", "sha256=", hex.slice(2), "é".repeat(64), sign('{"a":1}').toString("hex"), secret])
    expect(await status("in", { "x-hub-signature-256": proof })).toBe(401);
  expect(await status("hmac", { "x-proof": hex })).toBe(401);
  expect(await status("a/b", { authorization: `Bearer ${s.adminToken}` })).toBe(401);
  expect(await status("a/b", {})).toBe(401);
  expect(await status("unset", { "x-hub-signature-256": sign(body, "sha256", "").toString("hex") })).toBe(503);
  expect(await status("other", {})).toBe(404);
  expect((await s.request("/hooks/a/b", { token: secret })).status).toBe(405);
  expect(await s.runs()).toEqual([]);

  expect(await status("in", {})).toBe(202);
  for (const coding of ["hex", "base64"] as const)
    expect(await status("hmac", { "x-proof": sign(body, "sha512").toString(coding) })).toBe(202);
  expect(await status("a/b/", { authorization: `Bearer ${secret}` })).toBe(202);
  expect((await s.runs()).map(({ startedBy }) => startedBy)).toEqual(
    ["a/b", "hmac", "hmac", "in"].map((path) => `trigger:webhook/${path}`),
  );
});

test("bodies arrive as they were meant", async () => {
  const s = await serve({ w: hooked() });
  const large = { text: "é".repeat(10_000) };
  for (const [type, body, input] of [
    [
      "application/json",
      '\uFEFF{"id": 12345678901234567890, "t": "{{.vars}}"}',
      { id: "12345678901234567890", t: "{{.vars}}" },
    ],
    ["application/vnd.api+json; charset=UTF-16LE", Buffer.from('["é"]', "utf16le"), ["é"]],
    ["application/json", JSON.stringify(large), large],
    [form, "a=1&a=2&b=x+y%2B%C3%A9%&c&d=e=f", { a: ["1", "2"], b: "x y+é%", c: "", d: "e=f" }],
    [`${form}; charset="iso-8859-1"`, "name=Ren%E9", { name: "René" }],
    [form, `payload=${encodeURIComponent('{"id":9007199254740993}')}`, { id: "9007199254740993" }],
    [form, '{"from":"curl & co"}', { from: "curl & co" }],
    ["text/plain", "{ hello", "{ hello"],
    ["application/json", "", null],
  ] as any) {
    const output = await s.outputOf(await s.post(body, { "content-type": type }));
    expect([output.input, output.trigger.body]).toEqual([input, input]);
  }
  for (const [type, body, status] of [
    ["application/json", "{", 400],
    ["application/json", Buffer.from('"\xE9"', "latin1"), 400],
    ["text/plain; charset=klingon", "x", 400],
    ["application/json", "[".repeat(600) + "]".repeat(600), 413],
    [form, "a&".repeat(10_001), 413],
  ] as any)
    expect((await s.post(body, { "content-type": type })).status).toBe(status);
});

test("a redelivery gives the same run, also at once and with another body", async () => {
  const s = await serve({ w: hooked({}, { idempotency_key: "{{ trigger.headers['x-id'] }}" }) });
  const replies = await Promise.all(["1", "1", "2"].map((body) => s.post(body, { "x-id": "k" })));
  expect(new Set(replies.map(({ runs }) => runs[0].id)).size).toBe(1);
  expect(await s.post("1")).toMatchObject({ status: 400, error: { message: expect.stringContaining("x-id") } });
  await s.client.runs.startRun({ workflow: "w", idempotencyKey: "k" });
  expect(await s.runs()).toHaveLength(2);
});

test("workflows on one path are each verified, filtered and started by themselves", async () => {
  const s = await serve({
    all: hooked({}, { input: "{{ trigger.query.team }}" }),
    opened: hooked({}, { when: 'trigger.body.action == "opened"' }),
    other: hooked({ verify: "token" }),
    strict: hooked({}, {}, { input_schema: { required: ["action"] } }),
  });
  const names = ({ runs, skipped }) => [runs, skipped].map((list) => list.map(({ workflow }) => workflow));
  const opened = await s.post('{"action":"opened"}', {}, "in?team=a%20b");
  expect(names(opened)).toEqual([["all", "opened", "strict"], []]);
  expect((await s.outputOf(opened)).input).toBe("a b");
  expect(names(await s.post('{"zen":"ping"}', {}, "in?team=a"))).toEqual([["all"], ["opened", "strict"]]);
});

test("no credential reaches the journal or the disk", async () => {
  const s = await serve({ w: hooked({ verify: "token", header: "X-Pass" }) });
  const hidden = [
    "authorization",
    "cookie",
    "x-api-key",
    "x-gitlab-token",
    "stripe-signature",
    "x-goog-iap-jwt-assertion",
  ];
  const headers = { ...Object.fromEntries(hidden.map((name) => [name, "hush-hush"])), "x-pass": secret };
  const reply = await s.post(
    "{}",
    { ...headers, "x-copy": `of ${secret}`, "idempotency-key": "k" },
    "in?token=hush-hush&a=b",
  );
  const { trigger } = await s.outputOf(reply);
  expect([trigger.query, trigger.headers["idempotency-key"]]).toEqual([{ a: "b" }, "k"]);
  const folder = `${s.project.dir}/.regraft`;
  const files = fs.readdirSync(folder).filter((name) => name.includes(".db"));
  const disk = files.map((name) => fs.readFileSync(`${folder}/${name}`, "latin1")).join("");
  expect([disk.includes("idempotency-key"), disk.includes("hush-hush"), disk.includes(secret)]).toEqual([
    true,
    false,
    false,
  ]);
});

test("a body past the limit is refused before it has all come", async () => {
  const s = await serve({ w: hooked() }, { "regraft.yaml": "limits: { webhook_bytes: 1KiB }" });
  for (const length of [{ "content-length": 1e9 }, {}]) {
    const request = http.request(`http://${s.daemon.http}/hooks/in`, {
      method: "POST",
      headers: { "x-hub-signature-256": "x", ...length },
    });
    request.write("x".repeat(2000));
    const [response] = await once(request, "response");
    expect([response.statusCode, (await collect(response)).join("")]).toEqual([
      413,
      expect.stringContaining("limits.webhook_bytes"),
    ]);
    request.destroy();
  }
});

test("an edit moves a hook, and the list shows each trigger", async () => {
  const s = await serve({ w: hooked() });
  expect((await s.post("{}")).status).toBe(202);
  const moved = hooked({ path: "moved" });
  s.project.write("workflows/w.json", {
    ...moved,
    triggers: [...moved.triggers, { cron: "0 9 * * *", timezone: "Europe/Berlin" }],
  });
  await s.daemon.rescan();
  expect([(await s.post("{}")).status, (await s.post("{}", {}, "moved")).status]).toEqual([404, 202]);
  expect((await s.client.workflows.getWorkflow({ id: "w" })).workflow?.triggers).toMatchObject([
    { type: "webhook", path: "/hooks/moved", verify: "github", secretMissing: false },
    { type: "cron", nextFiring: { seconds: BigInt(Date.UTC(2030, 0, 1, 8) / 1000) } },
  ]);
});

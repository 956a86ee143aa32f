import { once } from "node:events";
import http from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import type { Json } from "../../src/model/json.ts";
import { openTools, refused, valueBytes } from "./tools.ts";

const json = { "content-type": "application/json; charset=utf-8" };

async function listen(answer: (response: http.ServerResponse, url: string) => unknown = (response) => response.end()) {
  const seen: { method?: string; url?: string; headers: http.IncomingHttpHeaders; body: string }[] = [];
  const server = http.createServer((request, response) => {
    void text(request).then((body) => {
      seen.push({ method: request.method, url: request.url, headers: request.headers, body });
      return answer(response, request.url ?? "");
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return { server, seen, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
}

test("it sends what it is given, and the idempotency key only if asked", async () => {
  const { run } = await openTools();
  const { url, seen } = await listen();
  await run("http", {
    url: `${url}/a?x=1`,
    query: { q: "a&b", n: [1, 2], none: null },
    headers: { "X-N": 7, "X-No": null },
  });
  await run("http", { url, json: { a: "é" }, idempotency_key: true }, { idempotencyKey: "the-key" });
  await run("http", { url, method: "delete", form: { a: "b c" } });
  expect(seen).toMatchObject([
    { method: "GET", url: "/a?x=1&q=a%26b&n=1&n=2", headers: { "x-n": "7" } },
    {
      method: "POST",
      body: '{"a":"é"}',
      headers: { "content-type": "application/json", "idempotency-key": "the-key" },
    },
    { method: "DELETE", body: "a=b+c" },
  ]);
  expect(Object.keys(seen[0]?.headers ?? {}).filter((name) => /idempotency|x-no/.test(name))).toEqual([]);
});

test.each<[object, string | Uint8Array, Json]>([
  [json, '{"id":12345678901234567890}', { id: "12345678901234567890" }],
  [{ "content-type": "application/problem+json", "content-encoding": "gzip" }, gzipSync("[1]"), [1]],
  [json, "not json", "not json"],
  [{ "content-type": "text/plain" }, "[1]", "[1]"],
])("a body with the headers %j is read", async (headers, bytes, body) => {
  const { url } = await listen((response) => response.writeHead(200, { ...headers }).end(bytes));
  expect(await (await openTools()).run("http", { url })).toMatchObject({ status: 200, headers, body });
});

test.each([
  [404, true],
  [408, false],
  [429, false],
  [503, false],
])("status %i fails, and permanent is %s", async (status, permanent) => {
  const { run, fail } = await openTools();
  const { url } = await listen((response) =>
    response.writeHead(status, { ...json, "retry-after": "2" }).end('{"why":1}'),
  );
  const fault = await fail("http", { url: `${url}/a?token=hidden` });
  expect(fault).toMatchObject({ code: `http_${status}`, retryAfterMs: 2000, output: { status, body: { why: 1 } } });
  expect(fault.permanent === true).toBe(permanent);
  expect(fault.message).toBe(`GET ${url}/a answered ${status} ${http.STATUS_CODES[status]}: {"why":1}`);
  expect(await run("http", { url, ok_statuses: [status] })).toMatchObject({ status });
});

test("headers and bodies follow a redirect only within the origin", async () => {
  const { run, fail } = await openTools();
  const other = await listen();
  const { url, seen } = await listen((response, path) => {
    if (path === "/") return response.writeHead(307, { location: "/moved" }).end();
    return response.writeHead(path === "/moved" ? 302 : 308, { location: other.url }).end();
  });
  const request = { headers: { Authorization: "hidden", "X-Api-Key": "hidden" }, json: "hidden" };
  expect(await run("http", { url, ...request })).toMatchObject({ status: 200 });
  expect(seen[1]).toMatchObject({ method: "POST", body: '"hidden"', headers: { "x-api-key": "hidden" } });
  expect(await fail("http", { url: `${url}/body`, ...request })).toMatchObject(refused("bad_redirect", other.url));
  expect(other.seen).toMatchObject([{ method: "GET" }]);
  expect(JSON.stringify(other.seen)).not.toContain("hidden");
  expect(await run("http", { url, follow_redirects: false })).toMatchObject({ status: 307 });
});

test("a loop of redirects ends", async () => {
  const { url } = await listen((response) => response.writeHead(302, { location: "/" }).end());
  expect(await (await openTools()).fail("http", { url })).toMatchObject(refused("bad_redirect", "more than 10"));
});

test("a body is limited by its size once it is decompressed", async () => {
  const bytes = gzipSync(Buffer.alloc(valueBytes * 10));
  const { url } = await listen((response) => response.writeHead(200, { "content-encoding": "gzip" }).end(bytes));
  expect(await (await openTools()).fail("http", { url })).toMatchObject(refused("too_large"));
});

test("a network error names its cause", async () => {
  const { fail } = await openTools();
  const { url, server } = await listen((response) => response.write("half", () => response.destroy()));
  expect(await fail("http", { url })).toMatchObject({
    code: "network_error",
    message: expect.stringContaining("closed"),
    outcomeUnknown: true,
  });
  await once(server.close(), "close");
  const { message, outcomeUnknown = false } = await fail("http", { url });
  expect([message, outcomeUnknown]).toEqual([expect.stringContaining("ECONNREFUSED"), false]);
});

test("an aborted call closes its connection", async () => {
  const { start } = await openTools();
  const { url, server } = await listen(() => {});
  const arrival = once(server, "request");
  const { call } = start("http", { url });
  const [, response] = (await arrival) as [unknown, http.ServerResponse];
  call.abort("cancelled");
  await once(response, "close");
  expect(response.writableEnded).toBe(false);
});

test("a request that cannot be made is refused", async () => {
  const { fail } = await openTools();
  const { url, seen } = await listen();
  const inputs: Json[] = [
    { url: "no scheme" },
    { url, json: 1, body: "" },
    { url, headers: { a: "b\nc" } },
    { url, header: {} },
  ];
  for (const input of inputs) expect(await fail("http", input)).toMatchObject(refused("invalid_input"));
  expect(seen).toEqual([]);
});

import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { syncBuiltinESMExports } from "node:module";
import { json } from "node:stream/consumers";
import { expect, onTestFinished, test, vi } from "vitest";
import { openTools, refused } from "./tools.ts";

// Whatever goes wrong with `base_url`, the real services are not reached.
vi.spyOn(https, "request").mockImplementation(() => expect.unreachable("a request left the machine"));
syncBuiltinESMExports();

const tokens = { SLACK_BOT_TOKEN: "xoxb-not-a-token", TELEGRAM_BOT_TOKEN: "123:not-a-token" };

/** One server that stands in for both services, and gives `answer` as status, body and headers. */
async function standIn() {
  const self: any = {
    seen: [],
    answer: [200, { ok: true, channel: "C1", ts: "1.20", result: { message_id: 7, chat: { id: -5 } } }],
  };
  async function serve(request, response) {
    self.seen.push({ url: request.url, headers: request.headers, body: await json(request) });
    if (!self.answer) return void request.socket.destroy();
    const [status, body, headers] = self.answer;
    response.writeHead(status, headers).end(typeof body === "string" ? body : JSON.stringify(body));
  }
  const server = http.createServer((request, response) => void serve(request, response));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const base_url = `http://127.0.0.1:${(server.address() as any).port}`;
  const secrets = { ...tokens, HOOK: `${base_url}/services/T1/B1/not-a-token` };
  const pluginConfig = { slack: { base_url }, telegram: { base_url } };
  return Object.assign(self, await openTools({ pluginConfig, secret: (name) => secrets[name] }));
}

const viaHook = { config: { webhook_secret: "HOOK" } };
const messages = { slack: { channel: "C1", text: "hi" }, telegram: { chat_id: -5, text: "hi" } };

test("slack sends text as text, unless markup is asked for", async () => {
  const s = await standIn();
  const text = "<!channel> *a* & <http://x|y>";
  expect(await s.run("slack", { channel: "C1", text })).toEqual({ channel: "C1", ts: "1.20", truncated: false });
  await s.run("slack", { channel: "C1", text, markup: true, thread_ts: "1.20" });
  s.answer = [200, "ok"];
  expect(await s.run("slack", { text: { a: 1 } }, viaHook)).toEqual({ channel: null, ts: null, truncated: false });
  expect(s.seen).toMatchObject([
    {
      url: "/chat.postMessage",
      headers: { authorization: "Bearer xoxb-not-a-token", "content-type": "application/json; charset=utf-8" },
      body: {
        text: "&lt;!channel&gt; *a* &amp; &lt;http://x|y&gt;",
        mrkdwn: false,
        link_names: false,
        unfurl_links: false,
      },
    },
    { body: { text, mrkdwn: true, thread_ts: "1.20" } },
    { url: "/services/T1/B1/not-a-token", body: { text: '{"a":1}' } },
  ]);
  expect(s.seen[2].headers.authorization).toBeUndefined();
});

test("telegram sends text as text, with mentions and commands made inert", async () => {
  const s = await standIn();
  const text = "😀 @ada a@b.example /stop a/b *x*";
  expect(await s.run("telegram", { chat_id: -5, text })).toEqual({ message_id: 7, chat_id: -5, truncated: false });
  await s.run("telegram", { chat_id: "@news", text: "<b>x</b>", parse_mode: "HTML" });
  expect(s.seen[0].url).toBe("/bot123:not-a-token/sendMessage");
  const entities = [3, 20].map((offset, index) => ({ type: "code", offset, length: 4 + index }));
  expect(s.seen.map(({ body }) => body)).toEqual([
    { chat_id: -5, text, entities, link_preview_options: { is_disabled: true } },
    { chat_id: "@news", text: "<b>x</b>", parse_mode: "HTML" },
  ]);
});

test("a long text is cut between characters, or refused before it is sent", async () => {
  const s = await standIn();
  expect(await s.run("telegram", { chat_id: 1, text: "😀".repeat(3000) })).toMatchObject({ truncated: true });
  await s.run("slack", { channel: "C1", text: "&".repeat(9000) });
  expect(await s.fail("slack", { channel: "C1", text: "x".repeat(40_001), markup: true })).toMatchObject(
    refused("too_long"),
  );
  expect(await s.fail("telegram", { chat_id: 1, text: "x".repeat(4097), truncate: false })).toMatchObject(
    refused("too_long"),
  );
  expect(await s.fail("telegram", { chat_id: 1, text: " " })).toMatchObject(refused("invalid_input", "empty"));
  expect(await s.fail("slack", { text: "x" })).toMatchObject(refused("invalid_input", "channel"));
  expect(await s.fail("slack", messages.slack, { config: { base_url: "x" } })).toMatchObject(
    refused("invalid_input", "base_url"),
  );
  expect(s.seen.map(({ body }) => body.text)).toEqual([`${"😀".repeat(2047)}…`, `${"&amp;".repeat(7999)}…`]);
});

test("each service's errors say whether and when to try again", async () => {
  const s = await standIn();
  const moved = { ok: false, error_code: 400, description: "upgraded", parameters: { migrate_to_chat_id: -1009 } };
  const flood = { ok: false, error_code: 429, description: "Too Many Requests", parameters: { retry_after: 9 } };
  for (const [tool, answer, fault] of [
    ["slack", [200, { ok: false, error: "not_in_channel" }], refused("slack_error", "not_in_channel; invite")],
    ["slack", [200, { ok: false, error: "internal_error" }], { code: "slack_error", outcomeUnknown: true }],
    [
      "slack",
      [429, { ok: false, error: "ratelimited" }, { "retry-after": "30" }],
      { code: "rate_limited", retryAfterMs: 30_000 },
    ],
    ["slack", [200, "<html>Sign in</html>"], refused("slack_error", "no answer of Slack's")],
    ["slack", [307, "", { location: "/elsewhere" }], refused("slack_error", "307")],
    ["telegram", [429, flood], { code: "rate_limited", retryAfterMs: 9000 }],
    ["telegram", [200, moved], refused("telegram_error", "chat_id is now -1009")],
    ["telegram", [502, "Bad Gateway"], { code: "telegram_error", outcomeUnknown: true }],
  ] as any) {
    s.answer = answer;
    const found = await s.fail(tool, messages[tool]);
    expect(found).toMatchObject(fault);
    expect(found.permanent ?? false).toBe(fault.permanent ?? false);
  }
});

test("no failure has a token", async () => {
  const s = await standIn();
  const echo = { ok: false, error: "/services/T1/B1/not-a-token", description: "no /bot123:not-a-token/sendMessage" };
  for (const answer of [undefined, [404, echo], [500, "Cannot POST /services/T1/B1/not-a-token"]]) {
    s.answer = answer;
    const faults = [await s.fail("telegram", messages.telegram), await s.fail("slack", { text: "x" }, viaHook)];
    expect(JSON.stringify(faults)).not.toContain("not-a-token");
  }
  expect(s.seen).toHaveLength(6);
});

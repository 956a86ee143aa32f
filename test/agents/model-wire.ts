// A provider on loopback whose bytes a test writes itself, for what aimock cannot say.
import { once } from "node:events";
import http from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";

export const sse = (...events: object[]): string =>
  events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join("");
export const chunk = (content: string, reason?: string) => ({
  choices: [{ delta: { content }, finish_reason: reason }],
});

export async function wire(answer: (response: http.ServerResponse, count: number) => unknown) {
  const requests: { headers: http.IncomingHttpHeaders; body: any }[] = [];
  const server = http.createServer((request, response) => {
    void json(request).then((body) => answer(response, requests.push({ headers: request.headers, body })));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => server.close().closeAllConnections();
  onTestFinished(close);
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  /** For `createEngine`. */
  const options = (provider = {}, model = "small") => ({
    providers: { p: { type: "openai-compatible" as const, base_url: url, ...provider } },
    defaultModel: `p/${model}`,
  });
  return { url, requests, options, close };
}

/** A whole answer in the form of chat completions. */
export const answering = (usage?: object) => (response: http.ServerResponse) =>
  response.end(sse({ ...chunk("ok", "stop"), usage }));

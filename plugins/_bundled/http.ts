import { definePlugin, type Json, parseJson, type ToolContext } from "regraft";
import { failure, quoting, refusal } from "./_failure.ts";
import { exchange, type HttpResponse } from "./_http-exchange.ts";
import { buildRequest, type HttpInput, labelOf, redirected } from "./_http-request.ts";
import { retryAfter } from "./_retry-after.ts";

const redirects = new Set([301, 302, 303, 307, 308]);
const mostRedirects = 10;
const worthRetrying = new Set([408, 425, 429]);

function bodyOf(text: string, { headers }: HttpResponse): Json {
  if (!/^[^;]*[/+]json\s*(;|$)/i.test(headers["content-type"] ?? "")) return text;
  try {
    return parseJson(text);
  } catch {
    // The request has had its effect, so a mislabelled body must not cause a retry.
    return text;
  }
}

async function run(input: HttpInput, ctx: ToolContext): Promise<unknown> {
  let request = buildRequest(input, ctx);
  let response = await exchange(request, ctx);
  for (let count = 0; input.follow_redirects !== false; count++) {
    const { location } = response.headers;
    if (!redirects.has(response.status) || location === undefined) break;
    if (count === mostRedirects)
      throw refusal("bad_redirect", `${labelOf(request)} redirects more than ${count} times`);
    request = redirected(request, response.status, location);
    response = await exchange(request, ctx, true);
  }

  const { status, reason, headers, bytes } = response;
  const succeeded = status < 400 || input.ok_statuses?.includes(status);
  if (succeeded && input.encoding === "base64") return { status, headers, body: bytes.toString("base64") };
  const text = new TextDecoder().decode(bytes);
  const output = { status, headers, body: bodyOf(text, response) };
  if (succeeded) return output;
  throw failure(
    `http_${status}`,
    `${`${labelOf(request)} answered ${status} ${reason}`.trim()}${quoting(text, "body")}`,
    {
      permanent: status < 500 && !worthRetrying.has(status),
      retryAfterMs: retryAfter(headers["retry-after"]),
      output,
    },
  );
}

export default definePlugin({
  name: "http",
  tools: {
    http: {
      description: "Makes an HTTP request, and returns { status, headers, body } with a JSON body parsed.",
      templates: { url: "url" },
      input: {
        type: "object",
        required: ["url"],
        additionalProperties: false,
        properties: {
          url: { type: "string", description: "An http:// or https:// URL." },
          method: { type: "string", minLength: 1, description: "Default: GET, or POST if there is a body." },
          headers: { type: "object", description: "Request headers. A null value leaves one out." },
          query: { type: "object", description: "Parameters to add to the URL. A list repeats its key." },
          json: { description: "A body, sent as JSON." },
          form: { type: "object", description: "A body, sent as a URL-encoded form." },
          body: { type: "string", description: "A body, sent as it is." },
          ok_statuses: {
            type: "array",
            items: { type: "integer" },
            description: "Statuses from 400 up that count as success.",
          },
          idempotency_key: {
            type: "boolean",
            description: "Whether to send the step's key as Idempotency-Key. Default: false.",
          },
          follow_redirects: { type: "boolean", description: "Default: true." },
          encoding: { enum: ["utf8", "base64"], description: "How to give the answer's body. Default: utf8." },
        },
      },
      run,
    },
  },
});

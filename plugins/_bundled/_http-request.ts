import { asText, type Json, type JsonObject, type ToolContext } from "regraft";
import { refusal } from "./_failure.ts";

export interface HttpInput {
  readonly url: string;
  readonly method?: string;
  readonly headers?: JsonObject;
  readonly query?: JsonObject;
  readonly json?: Json;
  readonly form?: JsonObject;
  readonly body?: string;
  readonly ok_statuses?: readonly number[];
  readonly idempotency_key?: boolean;
  readonly follow_redirects?: boolean;
  readonly encoding?: "utf8" | "base64";
}

export interface HttpRequest {
  readonly url: URL;
  readonly method: string;
  /** Names are in lower case. */
  readonly headers: Readonly<Record<string, string>>;
  readonly body: string | undefined;
  /** What messages call it, if even its path is a credential. */
  readonly label?: string;
}

/** For messages: without the password and the query, where credentials tend to be. */
export function labelOf({ method, url, label }: HttpRequest): string {
  return label ?? `${method} ${url.origin}${url.pathname}`;
}

function webUrl(text: string, base?: URL): URL | undefined {
  const url = URL.canParse(text, base?.href) ? new URL(text, base) : undefined;
  return url?.protocol === "http:" || url?.protocol === "https:" ? url : undefined;
}

/** A list repeats its key, and null leaves it out. */
function encodeFields(fields: JsonObject): string {
  const pairs = Object.entries(fields).flatMap(([key, value]) =>
    (Array.isArray(value) ? value : [value])
      .filter((each) => each !== null)
      .map((each): [string, string] => [key, asText(each)]),
  );
  return new URLSearchParams(pairs).toString();
}

function contentOf({ json, form, body }: HttpInput): { readonly type: string; readonly body: string } | undefined {
  if ([json, form, body].filter((given) => given !== undefined).length > 1) {
    throw refusal("invalid_input", "give only one of json, form and body");
  }
  if (json !== undefined) return { type: "application/json", body: JSON.stringify(json) };
  if (form !== undefined) return { type: "application/x-www-form-urlencoded", body: encodeFields(form) };
  return body === undefined ? undefined : { type: "text/plain; charset=utf-8", body };
}

export function buildRequest(input: HttpInput, { idempotencyKey, trace }: ToolContext): HttpRequest {
  const url = webUrl(input.url);
  if (url === undefined) throw refusal("invalid_input", "url must be a whole URL that starts with http:// or https://");
  const query = encodeFields(input.query ?? {});
  if (query !== "") url.search = url.search === "" ? query : `${url.search}&${query}`;
  const content = contentOf(input);
  const given = Object.entries(input.headers ?? {}).filter(([, value]) => value !== null);
  const ownTrace = Object.keys(input.headers ?? {}).some((name) => name.toLowerCase() === "traceparent");
  const headers = {
    "user-agent": "regraft",
    accept: "*/*",
    "accept-encoding": "gzip, br",
    ...(content && { "content-type": content.type }),
    ...(input.idempotency_key && { "idempotency-key": idempotencyKey }),
    ...(trace && !ownTrace && { traceparent: trace.traceparent, ...(trace.tracestate && trace) }),
    ...Object.fromEntries(given.map(([name, value]) => [name.toLowerCase(), asText(value)])),
    ...(content && { "content-length": String(Buffer.byteLength(content.body)) }),
  };
  return { url, method: input.method?.toUpperCase() ?? (content ? "POST" : "GET"), headers, body: content?.body };
}

/** Any other header could be a credential, whatever its name. */
const harmless = new Set(["accept", "accept-encoding", "accept-language", "range", "user-agent"]);

/** The request that a redirect asks for. */
export function redirected(request: HttpRequest, status: number, location: string): HttpRequest {
  const url = webUrl(location, request.url);
  if (url === undefined)
    throw refusal("bad_redirect", `${labelOf(request)} redirects to something other than a web address`);
  const becomesGet = status === 303 ? request.method !== "HEAD" : status <= 302 && request.method === "POST";
  const body = becomesGet ? undefined : request.body;
  const leaves = url.origin !== request.url.origin;
  if (leaves && body !== undefined) {
    throw refusal(
      "bad_redirect",
      `${labelOf(request)} redirects its body to ${url.origin}; if you trust it, put that in url`,
    );
  }
  const kept = Object.entries(request.headers).filter(([name]) =>
    leaves ? harmless.has(name) : !(becomesGet && name.startsWith("content-")),
  );
  return { url, method: becomesGet ? "GET" : request.method, headers: Object.fromEntries(kept), body };
}

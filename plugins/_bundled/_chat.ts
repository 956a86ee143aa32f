import { type Json, type JsonObject, parseJson, type ToolContext } from "regraft";
import { failure, refusal } from "./_failure.ts";
import { exchange } from "./_http-exchange.ts";
import { buildRequest } from "./_http-request.ts";
import { retryAfter } from "./_retry-after.ts";

/** Refuses a key that is not known, or whose value is not text: a slip would send a message to the wrong place. */
export function readTexts(
  given: JsonObject,
  known: readonly string[],
  where: string,
): Record<string, string | undefined> {
  const entries = Object.entries(given).map(([key, value]) => {
    if (!known.includes(key))
      throw refusal("invalid_input", `${where} has no "${key}"; its keys are ${known.join(", ")}`);
    if (typeof value !== "string") throw refusal("invalid_input", `${key}, in ${where}, must be text`);
    return [key, value] as const;
  });
  return Object.fromEntries(entries);
}

export const asMap = (value: Json | undefined): JsonObject =>
  typeof value === "object" && value !== null && !Array.isArray(value) ? value : {};

interface Fitting {
  readonly service: string;
  readonly most: number;
  readonly mayCut: boolean;
}

/** A text within a service's limit. A cut splits neither a character nor an escape such as `&amp;`. */
export function fit(text: string, { service, most, mayCut }: Fitting, ctx: ToolContext): string {
  if (text.trim() === "") throw refusal("invalid_input", `text is empty, and ${service} takes no empty message`);
  if (text.length <= most) return text;
  const excess = `the text has ${text.length} characters, and ${service} takes ${most}`;
  if (!mayCut) throw refusal("too_long", `${excess}; shorten it, or send it in parts`);
  ctx.log(`${excess}, so it was cut`, "warn");
  return `${text.slice(0, most - 1).replace(/([\uD800-\uDBFF]|&[a-z]{0,3})$/, "")}…`;
}

export interface Reply {
  readonly status: number;
  readonly text: string;
  /** Empty unless the body is a JSON object. */
  readonly json: JsonObject;
  readonly retryAfterMs: number | undefined;
}

interface Post {
  readonly service: string;
  readonly url: string;
  readonly headers?: JsonObject;
  readonly json: JsonObject;
}

/** Posts JSON. It follows no redirect and never quotes the address, since either could give a token away. */
export async function post({ service, ...input }: Post, ctx: ToolContext): Promise<Reply> {
  if (!/^https?:\/\//i.test(input.url) || !URL.canParse(input.url))
    throw refusal("invalid_input", `the address for ${service} must be a whole URL that starts with https://`);
  const headers = { "content-type": "application/json; charset=utf-8", ...input.headers };
  const request = buildRequest({ ...input, headers }, ctx);
  const response = await exchange({ ...request, label: `the request to ${service}` }, ctx);
  const text = new TextDecoder().decode(response.bytes);
  const reply = { status: response.status, text, retryAfterMs: retryAfter(response.headers["retry-after"]) };
  try {
    return { ...reply, json: asMap(parseJson(text)) };
  } catch {
    return { ...reply, json: {} };
  }
}

/** The failure for an answer that does not say the message was sent. `status` is the one that the answer amounts to. */
export function rejection(
  service: string,
  cause: string,
  { status, retryAfterMs }: Pick<Reply, "status" | "retryAfterMs">,
): Error {
  const message = `${service} did not take the message: ${cause}`;
  if (status === 429) return failure("rate_limited", message, { retryAfterMs: retryAfterMs ?? 1000 });
  const permanent = status < 500 && status !== 408;
  return failure(`${service.toLowerCase()}_error`, message, { permanent, retryAfterMs, outcomeUnknown: status >= 500 });
}

export const messageFields = {
  text: { description: "The message. A value that is not text is sent as JSON." },
  truncate: { type: "boolean", description: "Whether plain text that is too long is cut. Default: true." },
} as const;

import type { IncomingHttpHeaders, IncomingMessage } from "node:http";
import { pipeline, type Readable } from "node:stream";
import type { ToolContext } from "regraft";
import { collect } from "./_content.ts";
import { codeOf, failure, refusal } from "./_failure.ts";
import { type HttpRequest, labelOf } from "./_http-request.ts";

export interface HttpResponse {
  readonly status: number;
  readonly reason: string;
  readonly headers: IncomingHttpHeaders;
  readonly bytes: Buffer;
}

// Not `fetch`, whose own time limits would cut a step's `timeout` short, and which refuses some ports.
async function send({ url, method, headers, body }: HttpRequest, signal: AbortSignal): Promise<IncomingMessage> {
  const { request } = url.protocol === "https:" ? await import("node:https") : await import("node:http");
  return new Promise((resolve, reject) => {
    request(url, { method, headers, signal }, resolve)
      .on("error", reject)
      .on("close", () => reject(new Error("the connection closed with no answer")))
      .end(body);
  });
}

async function decompressed(response: IncomingMessage, method: string): Promise<Readable> {
  const coding = response.headers["content-encoding"]?.toLowerCase();
  const isEmpty = method === "HEAD" || response.statusCode === 204 || response.statusCode === 304;
  if (isEmpty || (coding !== "gzip" && coding !== "deflate" && coding !== "br")) return response;
  const zlib = await import("node:zlib");
  // An error reaches the reader, since `pipeline` destroys the last stream with it.
  return pipeline(response, coding === "br" ? zlib.createBrotliDecompress() : zlib.createUnzip(), () => {});
}

function causeOf(error: unknown): string {
  // A host with several addresses fails once for each, and the whole has no message.
  if (error instanceof AggregateError) return error.errors.map(causeOf).join("; ");
  const [message, code] = [error instanceof Error ? error.message.trim() : String(error), codeOf(error)];
  if (code === "ECONNRESET") return "the server closed the connection before its answer was complete (ECONNRESET)";
  return message.includes(code) ? message : `${message} (${code})`;
}

const neverSent = /ECONNREFUSED|ENOTFOUND|EAI_AGAIN|CERT|SIGNATURE/;

/** One request and its whole answer. `followsOther` says that an earlier request of the call has been answered. */
export async function exchange(request: HttpRequest, ctx: ToolContext, followsOther = false): Promise<HttpResponse> {
  const label = labelOf(request);
  try {
    const response = await send(request, ctx.signal);
    const stream = await decompressed(response, request.method);
    const bytes = await collect(stream, `the answer to ${label}`, ctx.limits.valueBytes);
    return { status: response.statusCode ?? 0, reason: response.statusMessage ?? "", headers: response.headers, bytes };
  } catch (error) {
    ctx.signal.throwIfAborted();
    const code = codeOf(error);
    if (code === "too_large") throw error;
    if (code.startsWith("ERR_INVALID_")) throw refusal("invalid_input", `${label} cannot be sent: ${causeOf(error)}`);
    throw failure("network_error", `${label} failed: ${causeOf(error)}`, {
      permanent: /CERT|SIGNATURE/.test(code),
      outcomeUnknown: followsOther || !neverSent.test(code),
    });
  }
}

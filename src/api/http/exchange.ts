import type { IncomingMessage, ServerResponse } from "node:http";
import { catalogue, RegraftError, type Status } from "../../model/errors.ts";
import type { Limits } from "../../model/limits.ts";
import { requestBytes, requestTooLarge } from "../decode.ts";

/** One request and its response. */
export interface Exchange {
  readonly request: IncomingMessage;
  readonly response: ServerResponse;
}

const httpStatuses: Readonly<Record<Status, number>> = {
  cancelled: 499,
  invalid_argument: 400,
  deadline_exceeded: 504,
  not_found: 404,
  already_exists: 409,
  permission_denied: 403,
  resource_exhausted: 429,
  failed_precondition: 409,
  aborted: 409,
  internal: 500,
  unavailable: 503,
  unauthenticated: 401,
};

export function httpStatusOf({ code }: RegraftError): number {
  return code === "too_large" || code === "too_deep" ? 413 : httpStatuses[catalogue[code]];
}

export function sendJson({ response }: Exchange, status: number, body: unknown): void {
  if (status === 401) response.setHeader("www-authenticate", "Bearer");
  response.statusCode = status;
  response.setHeader("content-type", "application/json").end(`${JSON.stringify(body)}\n`);
}

/** An error outside Connect. */
export function sendError(exchange: Exchange, status: number, code: string, message: string): void {
  sendJson(exchange, status, { error: { code, message } });
}

export function refuseMethod(exchange: Exchange, allowed: string): void {
  exchange.response.setHeader("allow", allowed);
  sendError(exchange, 405, "method_not_allowed", `this path takes ${allowed}, not ${exchange.request.method}`);
}

/** The body of a call of the API. */
export function readBody(exchange: Exchange, limits: Limits): Promise<Buffer> {
  return readAtMost(exchange, requestBytes(limits), () => requestTooLarge(limits));
}

/** The whole body. Throws `tooLarge` as soon as that is known, and the rest is then thrown away as it comes. */
export function readAtMost({ request, response }: Exchange, most: number, tooLarge: () => Error): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    if (Number(request.headers["content-length"]) > most) throw tooLarge();
    const hungUp = (): void => reject(new RegraftError("cancelled", "the caller hung up"));
    if (request.destroyed) return hungUp();
    if (request.headers.expect !== undefined) response.writeContinue();
    const chunks: Buffer[] = [];
    let size = 0;
    request.on("data", (chunk: Buffer) => {
      size += chunk.length;
      if (size <= most) chunks.push(chunk);
      else if (size - chunk.length <= most) reject(tooLarge());
    });
    request.on("end", () => resolve(Buffer.concat(chunks)));
    request.on("error", hungUp);
  });
}

import type { DescMethodServerStreaming, DescMethodUnary, Message } from "@bufbuild/protobuf";
import {
  ConnectError,
  type ContextValues,
  createContextKey,
  createContextValues,
  createConnectRouter,
  type ConnectRouter,
  type HandlerContext,
} from "@connectrpc/connect";
import { universalRequestFromNodeRequest, universalResponseToNodeResponse } from "@connectrpc/connect-node";
import { errorToJson } from "@connectrpc/connect/protocol-connect";
import type { Grant } from "../access/grant.ts";
import { authorize } from "../access/needs.ts";
import type { Api } from "../api.ts";
import { callStream, callUnary } from "../calls.ts";
import { decodeBinary, decodeJson, recursionLimit } from "../decode.ts";
import type { Endpoint } from "../endpoint.ts";
import { toRefusal, toStatus } from "../refusal.ts";
import { type Exchange, httpStatusOf, readBody, sendJson } from "./exchange.ts";

/** Serves one RPC over Connect or gRPC-Web. */
export type ConnectHandler = (endpoint: Endpoint, exchange: Exchange) => Promise<void>;

/** The flags and the length before a message in a streaming protocol. */
const envelopeBytes = 5;

/** The request as `decode.ts` read it. Connect's own reading of JSON rounds long integers. */
const decoded = createContextKey<Message | undefined>(undefined);

export function createConnectHandler(api: Api): ConnectHandler {
  const { limits } = api.runtime;
  const identify = ({ requestHeader }: HandlerContext): Grant =>
    api.tokens.authenticate(requestHeader.get("authorization") ?? undefined);

  function toConnectError(error: unknown, { path }: Endpoint): ConnectError {
    const { code, message, details } = toStatus(toRefusal(error, api.logger, path));
    // oxlint-disable-next-line typescript/no-unsafe-enum-assignment -- google.rpc.Status has the same numbers
    const refusal = new ConnectError(message, code);
    refusal.details = details.map(({ typeUrl, value }) => ({ type: typeUrl.slice(typeUrl.indexOf("/") + 1), value }));
    return refusal;
  }

  function route(router: ConnectRouter, endpoint: Endpoint): void {
    if (endpoint.kind === "unary") {
      const method: DescMethodUnary = { ...endpoint.method, methodKind: "unary" };
      router.rpc(method, async (request, context) => {
        const { signal } = context;
        const whenGone = (abort: () => void): void =>
          signal.aborted ? abort() : signal.addEventListener("abort", abort);
        try {
          const header = (name: string): unknown => context.requestHeader.get(name);
          return await callUnary(endpoint, context.values.get(decoded) ?? request, identify(context), whenGone, header);
        } catch (error) {
          throw signal.reason instanceof ConnectError ? signal.reason : toConnectError(error, endpoint);
        }
      });
      return;
    }
    const method: DescMethodServerStreaming = { ...endpoint.method, methodKind: "server_streaming" };
    router.rpc(method, async function* (request, context) {
      try {
        const grant = identify(context);
        yield* callStream((signal) => endpoint.handle(request, { actor: grant.actor, signal }), grant, context.signal);
      } catch (error) {
        throw toConnectError(error, endpoint);
      }
      // A stream that its deadline cut short has not ended well.
      context.signal.throwIfAborted();
    });
  }

  /** The body, once it is known to decode within the limits. Connect sends what this throws in the caller's protocol. */
  async function* vetted(endpoint: Endpoint, exchange: Exchange, values: ContextValues): AsyncIterable<Uint8Array> {
    const type = exchange.request.headers["content-type"] ?? "";
    let body: Buffer;
    try {
      body = await readBody(exchange, limits);
      const message = /^application\/(connect|grpc)/i.test(type) ? body.subarray(envelopeBytes) : body;
      values.set(decoded, (/json/i.test(type) ? decodeJson : decodeBinary)(endpoint.method.input, message, limits));
    } catch (error) {
      throw toConnectError(error, endpoint);
    }
    yield body;
  }

  const depth = { recursionLimit: recursionLimit(limits) };
  const router = createConnectRouter({ grpc: false, binaryOptions: depth, jsonOptions: depth });
  for (const endpoint of api.endpoints) route(router, endpoint);
  const handlers = new Map(router.handlers.map((handler) => [handler.requestPath, handler]));

  return async (endpoint, exchange) => {
    const { request, response } = exchange;
    try {
      authorize(api.tokens.authenticate(request.headers.authorization).actor, endpoint.need, endpoint.method.name);
    } catch (error) {
      // Clients of all these protocols read a plain 401 or 403 as the same refusal.
      const status = httpStatusOf(toRefusal(error, api.logger, endpoint.path));
      return sendJson(exchange, status, errorToJson(toConnectError(error, endpoint), undefined));
    }
    const values = createContextValues();
    const universal = universalRequestFromNodeRequest(request, response, undefined, values);
    const reply = await handlers.get(endpoint.path)?.({ ...universal, body: vetted(endpoint, exchange, values) });
    if (reply && reply.status !== 415) {
      // It fails only when the caller has gone.
      return universalResponseToNodeResponse(reply, response).catch(() => void response.destroy());
    }
    const types = endpoint.kind === "unary" ? "application/json" : "application/connect+json (it is a stream)";
    sendJson(exchange, 415, {
      code: "invalid_argument",
      message: `${endpoint.method.name} takes the content-type ${types}`,
    });
  };
}

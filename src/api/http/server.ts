import http from "node:http";
import https from "node:https";
import type { SecureContextOptions } from "node:tls";
import { hooksPath } from "../../model/trigger.ts";
import { authorize, needOf } from "../access/needs.ts";
import type { Api } from "../api.ts";
import { invalid } from "../fields.ts";
import { clip } from "../present/room.ts";
import { toRefusal } from "../refusal.ts";
import type { ConnectHandler } from "./connect.ts";
import { type Exchange, httpStatusOf, refuseMethod, sendError, sendJson } from "./exchange.ts";
import { serveHook } from "./hooks.ts";
import { interruptsPath, sendInterruptPage } from "./interrupt-page.ts";
import { metricsRoute } from "./metrics.ts";
import { scriptRoutes } from "./script-routes.ts";

export interface HttpServer {
  /** Not yet listening. */
  readonly server: http.Server;
  /** What `/readyz` answers. */
  setServing(serving: boolean): void;
  /** Closes the connections that have no open request. */
  drain(): void;
}

function decodeSegment(segment = ""): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    throw invalid(`"${segment}" in the path is not valid percent-encoding`);
  }
}

export function createHttpServer(api: Api, metrics: () => Promise<string>, tls?: SecureContextOptions): HttpServer {
  const endpoints = new Map(api.endpoints.map((endpoint) => [endpoint.path, endpoint]));
  const routes = Object.entries({ ...scriptRoutes(api), ...metricsRoute(metrics) }).map(([name, handle]) => {
    const [method = "", template = ""] = name.split(" ");
    return {
      name,
      method,
      pattern: new RegExp(`^${template.replace(/\{\w+\}/, "([^/]+)")}/?$`),
      need: needOf(name),
      handle,
    };
  });
  let connect: Promise<ConnectHandler> | undefined;
  let serving = false;

  async function dispatch(exchange: Exchange, path: string): Promise<void> {
    const { method, headers } = exchange.request;
    if (method === "GET" || method === "HEAD") {
      if (path === "/healthz") return sendJson(exchange, 200, { status: "ok" });
      if (path === "/readyz")
        return sendJson(exchange, serving ? 200 : 503, { status: serving ? "ready" : "not ready" });
      if (path.startsWith(interruptsPath)) return sendInterruptPage(exchange);
    }
    if (path.startsWith(hooksPath)) return serveHook(api, exchange, path);
    const endpoint = endpoints.get(path);
    if (endpoint && method === "POST") {
      connect ??= import("./connect.ts").then(({ createConnectHandler }) => createConnectHandler(api));
      return (await connect)(endpoint, exchange);
    }
    const grant = api.tokens.authenticate(headers.authorization);
    if (endpoint) return refuseMethod(exchange, "POST");
    const route = routes.find(({ pattern }) => pattern.test(path));
    if (!route) return sendError(exchange, 404, "not_found", `nothing is served at ${path}`);
    if (route.method !== method) return refuseMethod(exchange, route.method);
    authorize(grant.actor, route.need, route.name);
    return route.handle(exchange, decodeSegment(route.pattern.exec(path)?.[1]), grant);
  }

  function serve(request: http.IncomingMessage, response: http.ServerResponse): void {
    const [path = ""] = (request.url ?? "").split("?", 1);
    response.setHeader("cache-control", "no-store").setHeader("x-content-type-options", "nosniff");
    dispatch({ request, response }, path).catch((error: unknown) => {
      const refusal = toRefusal(error, api.logger, path);
      const { code, message } = refusal;
      // Only an event stream fails once it has begun.
      if (response.headersSent) response.end(`event: error\ndata: ${JSON.stringify({ error: { code, message } })}\n\n`);
      else sendError({ request, response }, httpStatusOf(refusal), code, clip(message, 65_536));
    });
  }

  const options = { keepAlive: true, keepAliveTimeout: 65_000 };
  const server = tls ? https.createServer({ ...options, ...tls }, serve) : http.createServer(options, serve);
  // With a listener here, a client that asks before it sends a body is told to go on only once its token has passed.
  server.on("checkContinue", serve);
  return { server, setServing: (now) => void (serving = now), drain: () => server.closeIdleConnections() };
}

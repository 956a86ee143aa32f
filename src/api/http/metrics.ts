import type { RouteHandler } from "./script-routes.ts";

export function metricsRoute(read: () => Promise<string>): Record<string, RouteHandler> {
  return {
    async "GET /metrics"({ response }) {
      const text = await read();
      response.writeHead(200, { "content-type": "text/plain; version=0.0.4; charset=utf-8" }).end(text);
    },
  };
}

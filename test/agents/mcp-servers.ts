import { randomUUID } from "node:crypto";
import { once } from "node:events";
import http from "node:http";
import type { AddressInfo } from "node:net";
import path from "node:path";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { onTestFinished } from "vitest";
import { repository } from "../e2e/project.ts";

const installed = (file: string) => path.join(repository, "node_modules/@modelcontextprotocol", file);

export const fixture = [process.execPath, path.join(import.meta.dirname, "mcp-fixture.mjs")];
export const filesystem = [process.execPath, installed("server-filesystem/dist/index.js")];
export const everything = [process.execPath, installed("server-everything/dist/index.js"), "stdio"];

/** The reference server's own listener takes every interface, so this serves its factory on loopback. */
export async function everythingOverHttp(token: string) {
  const { createServer } = await import(installed("server-everything/dist/server/index.js"));
  const sessions = new Map<string, StreamableHTTPServerTransport>();
  const listener = http.createServer((request, response) => void handle(request, response));

  async function handle(request: http.IncomingMessage, response: http.ServerResponse) {
    const { authorization, "mcp-session-id": id } = request.headers;
    if (authorization !== `Bearer ${token}`) return void response.writeHead(401).end(`not ${authorization}`);
    if (typeof id === "string")
      return sessions.get(id)?.handleRequest(request, response) ?? response.writeHead(404).end();
    const transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (made) => void sessions.set(made, transport),
      onsessionclosed: (ended) => void sessions.delete(ended),
    });
    const { server, cleanup } = createServer();
    onTestFinished(() => cleanup(transport.sessionId));
    await server.connect(transport);
    return transport.handleRequest(request, response);
  }

  await once(listener.listen(0, "127.0.0.1"), "listening");
  function stop() {
    listener.close();
    listener.closeAllConnections();
  }
  onTestFinished(stop);
  return { url: `http://127.0.0.1:${(listener.address() as AddressInfo).port}/mcp`, sessions, stop };
}

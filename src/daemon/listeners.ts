import { once } from "node:events";
import fs from "node:fs";
import type net from "node:net";
import { messageOf, RegraftError } from "../model/errors.ts";
import type { Logger } from "../model/logger.ts";
import { type Address, formatAddress } from "./address.ts";

/** What the API's gRPC and HTTP servers have in common. */
export interface Servable {
  readonly server: net.Server;
  setServing(serving: boolean): void;
  drain(): void;
}

export interface Listener {
  setServing(serving: boolean): void;
  /** Lets the last replies out, and then cuts off the clients that are slow or gone. */
  close(): Promise<void>;
}

const lastRepliesTime = 1000;
const drainInterval = 10;

async function listen(servable: Servable, options: net.ListenOptions, logger: Logger): Promise<Listener> {
  const { server } = servable;
  const sockets = new Set<net.Socket>();
  server.on("connection", (socket) => {
    sockets.add(socket);
    socket.once("close", () => sockets.delete(socket));
  });
  await once(server.listen({ ...options, backlog: 4096 }), "listening");
  server.on("error", (error) => logger.error({ err: error }, "a connection could not be accepted"));
  return {
    setServing: (serving) => servable.setServing(serving),
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      // A connection that is busy now is idle once its reply is out.
      const draining = setInterval(() => servable.drain(), drainInterval);
      const cutOff = setTimeout(() => sockets.forEach((socket) => socket.destroy()), lastRepliesTime);
      servable.drain();
      await closed;
      clearInterval(draining);
      clearTimeout(cutOff);
    },
  };
}

const causes: Readonly<Record<string, string>> = {
  EADDRINUSE: "another program is using that port",
  EACCES: "this user may not use that port",
  EADDRNOTAVAIL: "that is not an address of this machine",
  ENOTFOUND: "that host name is unknown",
};

/** `key` is the setting that gave the address. The result has the port that was picked for port 0. */
export async function listenOnPort(
  servable: Servable,
  key: "grpc" | "http",
  address: Address,
  logger: Logger,
): Promise<Listener & { readonly address: Address }> {
  try {
    const listener = await listen(servable, address, logger);
    const bound = servable.server.address();
    return {
      ...listener,
      address: { ...address, port: typeof bound === "object" && bound ? bound.port : address.port },
    };
  } catch (cause) {
    const code = cause instanceof Error && "code" in cause ? String(cause.code) : "";
    const fix = `choose another with --${key} HOST:PORT, or with "${key}" in regraft.yaml; port 0 picks a free one`;
    const message = `cannot listen on ${formatAddress(address)}: ${causes[code] ?? messageOf(cause)}\n  ${fix}`;
    throw new RegraftError("unavailable", message, { cause });
  }
}

/** Only for the holder of the folder's lock, to whom a socket that exists is one that a killed process left. */
export async function listenOnSocket(servable: Servable, path: string, logger: Logger): Promise<Listener> {
  try {
    fs.rmSync(path, { force: true });
    const listener = await listen(servable, { path }, logger);
    fs.chmodSync(path, 0o600);
    return listener;
  } catch (cause) {
    servable.server.close();
    throw new RegraftError("unavailable", `cannot listen on ${path}: ${messageOf(cause)}`, { cause });
  }
}

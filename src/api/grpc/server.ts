import net from "node:net";
import { createServer as createTlsServer, type SecureContextOptions } from "node:tls";
import grpc from "@grpc/grpc-js";
import { ownerGrant } from "../access/grant.ts";
import { authorize } from "../access/needs.ts";
import type { Api } from "../api.ts";
import { requestBytes } from "../decode.ts";
import { addEndpoint, type Identify, toGrpcStatus } from "./methods.ts";
import { addStandardServices, healthPrefix } from "./standard-services.ts";

export interface GrpcServer {
  /** Not yet listening. */
  readonly server: net.Server;
  /** What health checks answer. */
  setServing(serving: boolean): void;
  /** Tells each client to make no more calls, and closes its connection once its open ones have ended. */
  drain(): void;
}

/** Checks the token and its scope on the headers alone, so that a stranger's message is never read. */
function guard(api: Api, identify: Identify): grpc.ServerInterceptor {
  const endpoints = new Map(api.endpoints.map((endpoint) => [endpoint.path, endpoint]));
  return ({ path }, call) =>
    new grpc.ServerInterceptingCall(call, {
      start: (next) =>
        next({
          onReceiveMetadata(metadata, proceed) {
            if (path.startsWith(healthPrefix)) return proceed(metadata);
            try {
              const { actor } = identify(metadata);
              const endpoint = endpoints.get(path);
              if (endpoint) authorize(actor, endpoint.need, endpoint.method.name);
            } catch (error) {
              return call.sendStatus(toGrpcStatus(api, error, path));
            }
            proceed(metadata);
          },
        }),
    });
}

interface GrpcOptions {
  /** Every caller is the owner: that is for the socket, which the file system guards. */
  readonly trusted: boolean;
  readonly tls?: SecureContextOptions | undefined;
}

export function createGrpcServer(api: Api, { trusted, tls }: GrpcOptions): GrpcServer {
  const identify: Identify = trusted
    ? () => ownerGrant
    : (metadata) => api.tokens.authenticate(metadata.get("authorization")[0]?.toString());
  const server = new grpc.Server({
    interceptors: trusted ? [] : [guard(api, identify)],
    "grpc.enable_channelz": 0,
    "grpc.max_receive_message_length": requestBytes(api.runtime.limits),
    // Pings find the clients that vanished with a stream or a wait open.
    "grpc.keepalive_time_ms": 120_000,
    "grpc.keepalive_timeout_ms": 60_000,
  });
  for (const endpoint of api.endpoints) addEndpoint(server, api, endpoint, identify);
  const setServing = addStandardServices(server, [...new Set(api.endpoints.map(({ method }) => method.parent))]);
  // The daemon binds the address itself, which gives it the system's own errors and a hold on each connection.
  const injector = server.createConnectionInjector(grpc.ServerCredentials.createInsecure());
  const accept = (socket: net.Socket): void => injector.injectConnection(socket);
  return {
    server: tls
      ? createTlsServer({ ...tls, noDelay: true, ALPNProtocols: ["h2"] }, accept)
      : net.createServer({ noDelay: true }, accept),
    setServing,
    drain: () => injector.destroy(),
  };
}

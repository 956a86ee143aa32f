import { create, fromBinary, toBinary } from "@bufbuild/protobuf";
import type { DescMethod, Message, MessageInitShape, DescMessage } from "@bufbuild/protobuf";
import grpc from "@grpc/grpc-js";
import { checkRequest } from "./check-request.ts";
import { ClientError, toClientError } from "./client-error.ts";
import { secure, type Security, usesTls } from "./security.ts";

export interface ClientOptions extends Security {
  /** `host:port`, or `unix:` and the path of the daemon's socket. */
  readonly address: string;
  /** Needed on TCP, and not on the socket. */
  readonly token?: string | undefined;
}

export interface CallOptions {
  /** Aborting it ends the call with `cancelled`. A run that the call started goes on. */
  readonly signal?: AbortSignal | undefined;
}

type Init = MessageInitShape<DescMessage>;

export interface Connection {
  unary(method: DescMethod, request: Init, options?: CallOptions): Promise<Message>;
  stream(method: DescMethod, request: Init, options?: CallOptions): AsyncIterable<Message>;
  close(): void;
}

/** How long a daemon that neither accepts nor refuses the connection is given. */
const connectTimeout = 5000;

const channelOptions: grpc.ChannelOptions = {
  "grpc.enable_channelz": 0,
  "grpc.enable_retries": 0,
  "grpc.service_config_disable_resolution": 1,
  // A token must not pass through whatever proxy the environment names.
  "grpc.enable_http_proxy": 0,
  // Closing one client must not leave its failed connection for the next to inherit.
  "grpc.use_local_subchannel_pool": 1,
  "grpc.initial_reconnect_backoff_ms": 100,
  "grpc.max_reconnect_backoff_ms": 2000,
  // A worker takes whole inputs, whose size the daemon limits.
  "grpc.max_receive_message_length": -1,
  "grpc.keepalive_time_ms": 300_000,
};

const pathOf = (method: DescMethod): string => `/${method.parent.typeName}/${method.name}`;
const asIs = (bytes: Buffer): Buffer => bytes;
const cancelled = (): ClientError => new ClientError("the call was cancelled", { status: "cancelled" });

function encode({ input }: DescMethod, request: Init): Buffer {
  checkRequest(input, request);
  const bytes = toBinary(input, create(input, request));
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

function credentialsOf(token: string): grpc.Metadata {
  const metadata = new grpc.Metadata();
  if (!/^[!-~]*$/.test(token)) {
    throw new ClientError("the token has characters that no token has; copy it again", { status: "unauthenticated" });
  }
  if (token !== "") metadata.set("authorization", `Bearer ${token}`);
  return metadata;
}

/** One gRPC channel, which connects at the first call and again after a loss. */
export function createConnection({ address, token = "", ...security }: ClientOptions): Connection {
  if (!/^unix:.|^[^/\s]+:\d+$/.test(address)) {
    const message = `"${address}" is no address; write host:port, such as 127.0.0.1:7420, or unix:/path`;
    throw new ClientError(message, { status: "invalid_argument" });
  }
  const metadata = credentialsOf(token.trim());
  const { credentials, options } = secure(address, security);
  const client = new grpc.Client(address, credentials, { ...channelOptions, ...options });
  const peer = { address, tls: usesTls(security) };
  const open = new Set<{ cancel(): void }>();
  let closed = false;
  const isReady = (): boolean => client.getChannel().getConnectivityState(false) === grpc.connectivityState.READY;

  /** Follows a call until the result is given its status, which it turns into the error to throw. */
  function follow(
    call: { cancel(): void },
    signal?: AbortSignal,
  ): (end: grpc.StatusObject | null) => Error | undefined {
    let silent = false;
    const cancel = (): void => call.cancel();
    const giveUp = (): void => {
      silent = !isReady();
      if (silent) cancel();
    };
    const timer = isReady() ? undefined : setTimeout(giveUp, connectTimeout);
    open.add(call);
    signal?.addEventListener("abort", cancel);
    return (end) => {
      clearTimeout(timer);
      open.delete(call);
      signal?.removeEventListener("abort", cancel);
      if (end === null || end.code === grpc.status.OK) return undefined;
      if (silent) return toClientError({ ...end, code: grpc.status.UNAVAILABLE, details: "timed out" }, peer);
      return toClientError(end, peer);
    };
  }

  return {
    unary: (method, request, { signal } = {}) =>
      new Promise((resolve, reject) => {
        if (closed || signal?.aborted) throw cancelled();
        const decode = (bytes: Buffer): Message => fromBinary(method.output, bytes);
        const answer = (error: grpc.ServiceError | null, reply?: Message): void => {
          const failure = finish(error);
          if (reply) resolve(reply);
          else reject(failure);
        };
        const call = client.makeUnaryRequest(pathOf(method), asIs, decode, encode(method, request), metadata, answer);
        const finish = follow(call, signal);
      }),

    async *stream(method, request, { signal } = {}) {
      if (closed || signal?.aborted) throw cancelled();
      const decode = (bytes: Buffer): Message => fromBinary(method.output, bytes);
      const call = client.makeServerStreamRequest(pathOf(method), asIs, decode, encode(method, request), metadata);
      const finish = follow(call, signal);
      let failure: Error | undefined;
      call.on("status", (end) => (failure = finish(end)));
      // Cancelling raises an error even when nobody reads any more.
      call.on("error", () => {});
      try {
        for await (const message of call) {
          if (signal?.aborted) throw cancelled();
          yield message;
        }
        if (failure) throw failure;
      } catch (error) {
        throw failure ?? error;
      } finally {
        call.cancel();
      }
    },

    close() {
      closed = true;
      for (const call of open) call.cancel();
      client.close();
    },
  };
}

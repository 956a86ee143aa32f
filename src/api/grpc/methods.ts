import { once } from "node:events";
import { create, toBinary } from "@bufbuild/protobuf";
import grpc from "@grpc/grpc-js";
import { StatusSchema } from "../../gen/google/rpc/status_pb.ts";
import { detailsTrailer } from "../../model/wire-status.ts";
import type { Grant } from "../access/grant.ts";
import type { Api } from "../api.ts";
import { callStream, callUnary } from "../calls.ts";
import { decodeBinary } from "../decode.ts";
import type { Endpoint, Reply, StreamEndpoint, UnaryEndpoint } from "../endpoint.ts";
import { toRefusal, toStatus } from "../refusal.ts";

/** The grant of a call's sender. Throws `unauthenticated`. */
export type Identify = (metadata: grpc.Metadata) => Grant;

const asBuffer = (bytes: Uint8Array): Buffer => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
const asIs = (bytes: Buffer): Buffer => bytes;
const encode = ({ method }: Endpoint, reply: Reply): Buffer =>
  asBuffer(toBinary(method.output, create(method.output, reply)));

export function toGrpcStatus(api: Api, error: unknown, path: string): grpc.StatusObject {
  const status = toStatus(toRefusal(error, api.logger, path));
  const metadata = new grpc.Metadata();
  metadata.set(detailsTrailer, asBuffer(toBinary(StatusSchema, status)));
  // oxlint-disable-next-line typescript/no-unsafe-enum-assignment -- google.rpc.Status has the same numbers
  return { code: status.code, details: status.message, metadata };
}

function unary(api: Api, endpoint: UnaryEndpoint, identify: Identify): grpc.handleUnaryCall<Buffer, Buffer> {
  return (call, respond) => {
    const refuse = (error: unknown): void => respond(toGrpcStatus(api, error, endpoint.path));
    const whenGone = (abort: () => void): void => (call.cancelled ? abort() : void call.on("cancelled", abort));
    try {
      const request = decodeBinary(endpoint.method.input, call.request, api.runtime.limits);
      callUnary(endpoint, request, identify(call.metadata), whenGone, (name) => call.metadata.get(name).join(","))
        .then((reply) => respond(null, encode(endpoint, reply)))
        .catch(refuse);
    } catch (error) {
      refuse(error);
    }
  };
}

function stream(
  api: Api,
  endpoint: StreamEndpoint,
  identify: Identify,
): grpc.handleServerStreamingCall<Buffer, Buffer> {
  async function pump(call: grpc.ServerWritableStream<Buffer, Buffer>, gone: AbortSignal): Promise<void> {
    const grant = identify(call.metadata);
    const request = decodeBinary(endpoint.method.input, call.request, api.runtime.limits);
    const replies = callStream((signal) => endpoint.handle(request, { actor: grant.actor, signal }), grant, gone);
    for await (const reply of replies) {
      if (!call.write(encode(endpoint, reply))) await once(call, "drain", { signal: gone });
    }
    call.end();
  }

  return (call) => {
    const gone = new AbortController();
    call.on("cancelled", () => gone.abort());
    pump(call, gone.signal).catch((error: unknown) => {
      if (!gone.signal.aborted) call.emit("error", toGrpcStatus(api, error, endpoint.path));
    });
  };
}

/** Messages pass through grpc-js as bytes, because it reports a failure to decode one as its own fault. */
export function addEndpoint(server: grpc.Server, api: Api, endpoint: Endpoint, identify: Identify): void {
  if (endpoint.kind === "unary") server.register(endpoint.path, unary(api, endpoint, identify), asIs, asIs, "unary");
  else server.register(endpoint.path, stream(api, endpoint, identify), asIs, asIs, "serverStream");
}

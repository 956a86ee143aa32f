import { fromBinary } from "@bufbuild/protobuf";
import { anyUnpack } from "@bufbuild/protobuf/wkt";
import type { StatusObject } from "@grpc/grpc-js";
import { ErrorInfoSchema } from "../gen/google/rpc/error_details_pb.ts";
import { StatusSchema } from "../gen/google/rpc/status_pb.ts";
import { ProblemSchema } from "../gen/regraft/v1/common_pb.ts";
import type { Problem, Status } from "../model/errors.ts";
import { detailsTrailer, statusOf } from "../model/wire-status.ts";

/** A call that was refused, or that did not get through. */
export class ClientError extends Error {
  override readonly name = "ClientError";
  /** The standard gRPC status. */
  readonly status: Status;
  /** The code from the error catalogue, such as `unknown_run`; the status again if the daemon gave none. */
  readonly code: string;
  /** For a refused file, its first problems. */
  readonly problems: Problem[];

  constructor(message: string, options: { status: Status; code?: string | undefined; problems?: Problem[] }) {
    super(message);
    this.status = options.status;
    this.code = options.code ?? options.status;
    this.problems = options.problems ?? [];
  }
}

interface Peer {
  readonly address: string;
  readonly tls: boolean;
}

/** gRPC passes on OpenSSL's words, and no code. */
function whyNoTls(message: string): string | undefined {
  if (/wrong version number|packet length too long/i.test(message)) return "it does not speak TLS; connect without it";
  if (/no application protocol/i.test(message)) return "it does not speak gRPC; is it the HTTP port?";
  const [, cause] =
    /Last error: (?:Error(?: \[\w+\])?: )?(.*cert.*?)\.?\s*(?:Resolution note.*)?$/is.exec(message) ?? [];
  if (cause === undefined) return undefined;
  if (/self.signed|unable to/.test(cause))
    return `its certificate is not trusted (${cause}); give its CA as --tls-ca, or as the client's ca`;
  return `its certificate was refused (${cause})`;
}

/** A failure that gRPC itself reports, in words that name neither Regraft's settings nor a fix. */
function fromTransport(status: Status, message: string, { address, tls }: Peer): ClientError {
  if (status === "resource_exhausted" && message.includes("larger than max")) {
    const limit = "a request may be about twice limits.value_bytes or limits.file_bytes";
    const fix = "keep large data in a file and pass its path";
    return new ClientError(`${message}: ${limit}; ${fix}`, { status, code: "too_large" });
  }
  if (status !== "unavailable") return new ClientError(message, { status });
  const refusal = tls ? whyNoTls(message) : undefined;
  if (refusal) return new ClientError(`cannot connect to ${address}: ${refusal}`, { status });
  const cause = message.includes("Protocol error")
    ? "that port does not speak gRPC; is it the HTTP port?"
    : (/\bE[A-Z]{4,}\b/.exec(message)?.[0] ?? message);
  const hungUp = !tls && !address.startsWith("unix:") && /ECONNRESET|EPIPE|Failed to connect/.test(message);
  const hint = hungUp ? "; if it has a certificate, connect with TLS (--tls or --tls-ca)" : "";
  return new ClientError(`no daemon answers at ${address} (${cause})${hint}`, { status });
}

export function toClientError({ code, details: message, metadata }: StatusObject, peer: Peer): ClientError {
  const status = statusOf(code);
  const [trailer] = metadata.get(detailsTrailer);
  if (!Buffer.isBuffer(trailer)) return fromTransport(status, message, peer);
  const { details } = fromBinary(StatusSchema, trailer);
  const [info] = details.flatMap((detail) => anyUnpack(detail, ErrorInfoSchema) ?? []);
  const problems = details.flatMap((detail) => anyUnpack(detail, ProblemSchema) ?? []);
  return new ClientError(message, { status, code: info?.reason, problems });
}

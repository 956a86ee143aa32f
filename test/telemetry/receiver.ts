// An OTLP collector on loopback. It reads the wire format itself, so it shares no code with the exporter.
import { once } from "node:events";
import http from "node:http";
import { buffer } from "node:stream/consumers";
import { BinaryReader, WireType } from "@bufbuild/protobuf/wire";
import grpc from "@grpc/grpc-js";
import { onTestFinished } from "vitest";

/** A protobuf message as lists of raw values, by field number. */
function fieldsOf(bytes = new Uint8Array()) {
  const fields: Record<number, any[]> = {};
  for (const reader = new BinaryReader(bytes); reader.pos < reader.len;) {
    const [number, type] = reader.tag();
    (fields[number] ??= []).push(
      type === WireType.Varint
        ? Number(reader.int64())
        : Buffer.from(type === WireType.LengthDelimited ? reader.bytes() : reader.skip(type)),
    );
  }
  return fields;
}

function valueOf(bytes) {
  const { 1: text, 3: whole, 4: double, 5: list } = fieldsOf(bytes);
  return text?.[0].toString() ?? whole?.[0] ?? double?.[0].readDoubleLE() ?? fieldsOf(list?.[0])[1]?.map(valueOf);
}

const attributesOf = (pairs: Uint8Array[] = []) =>
  Object.fromEntries(pairs.map((pair) => fieldsOf(pair)).map((pair) => [pair[1][0].toString(), valueOf(pair[2][0])]));

function spansOf(request) {
  return fieldsOf(request)[1].flatMap((group) => {
    const { 1: resource, 2: scopes } = fieldsOf(group);
    const spans = scopes.flatMap((scope) => fieldsOf(scope)[2]).map((span) => fieldsOf(span));
    return spans.map((span) => ({
      resource: attributesOf(fieldsOf(resource[0])[1]),
      traceId: span[1][0].toString("hex"),
      id: span[2][0].toString("hex"),
      state: span[3]?.[0].toString(),
      parent: span[4]?.[0].toString("hex"),
      name: span[5][0].toString(),
      client: span[6][0] === 3,
      start: Number(span[7][0].readBigUInt64LE() / 1_000_000n),
      attributes: attributesOf(span[9]),
      error: fieldsOf(span[15]?.[0])[2]?.[0].toString(),
    }));
  });
}

/** Any path but that of traces plays a service that a run calls. With `silent`, traces are never answered. */
export async function receiver({ silent = false } = {}) {
  const spans: ReturnType<typeof spansOf> = [];
  const requests: { path?: string; headers: http.IncomingHttpHeaders; body: Buffer }[] = [];
  async function take(request, response) {
    const { url: path, headers } = request;
    const body = await buffer(request);
    requests.push({ path, headers, body });
    if (path === "/v1/traces" && silent) return;
    if (headers["content-type"] === "application/x-protobuf") spans.push(...spansOf(body));
    response.end();
  }
  const server = http.createServer((request, response) => void take(request, response));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${(server.address() as any).port}`, spans, requests };
}

export async function grpcReceiver() {
  const spans: ReturnType<typeof spansOf> = [];
  const server = new grpc.Server();
  const take = ({ request }, respond) => respond(null, Buffer.alloc(0), void spans.push(...spansOf(request)));
  const asIs = (bytes) => bytes;
  server.register("/opentelemetry.proto.collector.trace.v1.TraceService/Export", take as any, asIs, asIs, "unary");
  const port = await new Promise<number>((resolve) =>
    server.bindAsync("127.0.0.1:0", grpc.ServerCredentials.createInsecure(), (_, bound) => resolve(bound)),
  );
  onTestFinished(() => server.forceShutdown());
  return { url: `http://127.0.0.1:${port}`, spans };
}

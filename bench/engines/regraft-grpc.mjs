// StartRun as plain gRPC over node:http2. The load generator shares the cores with the engine, so this reads only the
// fields that it checks; the daemon sends what it sends to any client. Field numbers are from proto/regraft/v1/run.proto.
import http2 from "node:http2";
import { BinaryReader, BinaryWriter, WireType } from "@bufbuild/protobuf/wire";

const completed = 5;

function encode(workflow, input) {
  const writer = new BinaryWriter();
  writer.tag(1, WireType.LengthDelimited).string(workflow);
  writer.tag(3, WireType.LengthDelimited).string(JSON.stringify(input));
  const message = writer.tag(7, WireType.Varint).bool(true).finish();
  const frame = Buffer.allocUnsafe(5 + message.length);
  frame.writeUInt32BE(message.length, frame.writeUInt8(0));
  frame.set(message, 5);
  return frame;
}

/** A reader at the value of a field, or undefined if the message lacks it. */
function field(message, wanted) {
  const reader = new BinaryReader(message);
  while (reader.pos < reader.len) {
    const [number, type] = reader.tag();
    if (number === wanted) return reader;
    reader.skip(type);
  }
  return undefined;
}

function outputOf(frame) {
  const run = field(frame.subarray(5), 1).bytes();
  if (field(run, 3).uint32() !== completed) {
    const error = field(run, 6)?.bytes();
    throw new Error(`the run did not complete: ${error && field(error, 2).string()}`);
  }
  const value = field(run, 4).bytes();
  return field(value, 3)?.string() ?? field(value, 2)?.double();
}

export function connectStartRun(address, token) {
  const session = http2.connect(`http://${address}`);
  // Each open call reports it.
  session.on("error", () => {});
  const headers = {
    ":method": "POST",
    ":path": "/regraft.v1.RunService/StartRun",
    "content-type": "application/grpc",
    te: "trailers",
    authorization: `Bearer ${token}`,
  };
  const call = (frame) =>
    new Promise((resolve, reject) => {
      const chunks = [];
      let last;
      session
        .request(headers)
        .on("response", (received) => (last = received))
        .on("trailers", (received) => (last = received))
        .on("data", (chunk) => chunks.push(chunk))
        .on("error", reject)
        .on("close", () => {
          if (last?.["grpc-status"] === "0") resolve(Buffer.concat(chunks));
          else reject(new Error(`StartRun failed: ${decodeURIComponent(last?.["grpc-message"] ?? "no answer")}`));
        })
        .end(frame);
    });
  return {
    run: async (workflow, input) => outputOf(await call(encode(workflow, input))),
    close: () => session.destroy(),
  };
}

import { createRequire } from "node:module";
import { fromBinary } from "@bufbuild/protobuf";
import { FileDescriptorProtoSchema } from "@bufbuild/protobuf/wkt";
import grpc from "@grpc/grpc-js";
import { loadSync } from "@grpc/proto-loader";
import { service as health } from "grpc-health-check";
import { expect, onTestFinished, test } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { collect, serveFiles } from "./served.ts";

const asIs = (bytes: Buffer) => bytes;

function dialRaw(address: string): grpc.Client {
  const client = new grpc.Client(address, grpc.credentials.createInsecure(), { "grpc.enable_http_proxy": 0 });
  onTestFinished(() => client.close());
  return client;
}

function reflect(address: string, token: string, request: object): Promise<any[]> {
  const proto = createRequire(import.meta.url).resolve(
    "@grpc/reflection/build/proto/grpc/reflection/v1/reflection.proto",
  );
  const { path, requestSerialize, responseDeserialize } = (
    loadSync(proto)["grpc.reflection.v1.ServerReflection"] as any
  ).ServerReflectionInfo;
  const metadata = grpc.Metadata.fromHttp2Headers({ authorization: `Bearer ${token}` });
  return collect(
    dialRaw(address).makeBidiStreamRequest(path, requestSerialize, responseDeserialize, metadata).end(request),
  );
}

test("health needs no token", async () => {
  const { daemon } = await serveFiles();
  const { path, requestSerialize, responseDeserialize } = health["Check"]!;
  const reply = await new Promise((resolve) =>
    dialRaw(daemon.grpc).makeUnaryRequest(path, requestSerialize, responseDeserialize, {}, (error, value) =>
      resolve(error ?? value),
    ),
  );
  expect(reply).toEqual({ status: "SERVING" });
});

test("reflection describes the services, to the holder of a token alone", async () => {
  const { daemon, adminToken } = await serveFiles();
  await expect(reflect(daemon.grpc, "", { listServices: "*" })).rejects.toMatchObject({
    code: grpc.status.UNAUTHENTICATED,
  });
  const [list] = await reflect(daemon.grpc, adminToken, { listServices: "*" });
  expect(list.listServicesResponse.service).toContainEqual({ name: "regraft.v1.RunService" });
  const [found] = await reflect(daemon.grpc, adminToken, { fileContainingSymbol: "regraft.v1.RunService" });
  const [file] = found.fileDescriptorResponse.fileDescriptorProto;
  expect(fromBinary(FileDescriptorProtoSchema, file).name).toBe("regraft/v1/run.proto");
});

test("a call without a token is refused before its message is sent", async () => {
  const { daemon } = await serveFiles();
  const refusal = await new Promise((resolve) =>
    dialRaw(daemon.grpc).makeClientStreamRequest("/regraft.v1.RunService/StartRun", asIs, asIs, resolve),
  );
  expect(refusal).toMatchObject({ code: grpc.status.UNAUTHENTICATED });
});

test("a client that is given the HTTP port is told so", async () => {
  const { daemon } = await serveFiles();
  const client = createClient({ address: daemon.http });
  onTestFinished(() => client.close());
  await expect(client.admin.getStatus({})).rejects.toThrow(/is it the HTTP port/);
});

test("bytes that are no message are the caller's fault", async () => {
  const { daemon } = await serveFiles();
  const refusal = await new Promise((resolve) =>
    dialRaw(`unix:${daemon.socket}`).makeUnaryRequest(
      "/regraft.v1.RunService/StartRun",
      asIs,
      asIs,
      Buffer.of(10, 99, 1),
      resolve,
    ),
  );
  expect(refusal).toMatchObject({
    code: grpc.status.INVALID_ARGUMENT,
    details: expect.stringContaining("StartRunRequest"),
  });
});

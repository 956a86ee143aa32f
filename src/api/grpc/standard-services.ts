import { createRequire } from "node:module";
import { type DescFile, type DescService, toBinary } from "@bufbuild/protobuf";
import { FileDescriptorProtoSchema } from "@bufbuild/protobuf/wkt";
import type grpc from "@grpc/grpc-js";
import type * as reflectionPackage from "@grpc/reflection";
import type * as healthPackage from "grpc-health-check";
import { file_google_rpc_error_details } from "../../gen/google/rpc/error_details_pb.ts";
import { Health } from "../../gen/grpc/health/v1/health_pb.ts";

const require = createRequire(import.meta.url);

export const healthPrefix = `/${Health.typeName}/`;

const healthMethods = {
  [`${healthPrefix}Check`]: "unary",
  [`${healthPrefix}List`]: "unary",
  [`${healthPrefix}Watch`]: "serverStream",
};

const reflectionMethods = {
  "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo": "bidi",
  "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo": "bidi",
};

interface Method {
  readonly definition: grpc.MethodDefinition<unknown, unknown>;
  readonly handle: grpc.UntypedHandleCall;
}

interface Service {
  addToServer(server: Pick<grpc.Server, "addService">): void;
}

function methodsOf(service: Service): Map<string, Method> {
  const methods = new Map<string, Method>();
  service.addToServer({
    addService(definitions, handlers) {
      for (const [name, definition] of Object.entries(definitions)) {
        const handle = handlers[name] ?? handlers[definition.originalName ?? name];
        if (handle) methods.set(definition.path, { definition, handle });
      }
    },
  });
  return methods;
}

/** Both packages load protobufjs and parse their protos, which would add a third to the time that a start takes. */
function addOnFirstUse(server: grpc.Server, kinds: Readonly<Record<string, string>>, load: () => Service): void {
  let methods: Map<string, Method> | undefined;
  for (const [path, kind] of Object.entries(kinds)) {
    const method = (): Method => {
      const found = (methods ??= methodsOf(load())).get(path);
      if (!found) throw new Error(`${path} is not implemented`);
      return found;
    };
    server.register(
      path,
      (...args: unknown[]) => Reflect.apply(method().handle, undefined, args),
      (reply) => method().definition.responseSerialize(reply),
      (bytes) => method().definition.requestDeserialize(bytes),
      kind,
    );
  }
}

function loadReflection(services: readonly DescService[]): Service {
  const { ReflectionService }: typeof reflectionPackage = require("@grpc/reflection");
  const files = new Set<DescFile>([
    file_google_rpc_error_details,
    Health.file,
    ...services.map((service) => service.file),
  ]);
  for (const file of files) for (const dependency of file.dependencies) files.add(dependency);
  const fileDescriptorProtos = Array.from(files, ({ proto }) =>
    Buffer.from(toBinary(FileDescriptorProtoSchema, proto)),
  );
  // It reads only the descriptors, which an entry of any format can carry.
  const format = "Protocol Buffer 3 EnumDescriptorProto";
  return new ReflectionService({ regraft: { format, type: {}, fileDescriptorProtos } });
}

/** Adds health and reflection. The result says whether the server takes work, which at first it does not. */
export function addStandardServices(server: grpc.Server, services: readonly DescService[]): (serving: boolean) => void {
  let health: healthPackage.HealthImplementation | undefined;
  let status: healthPackage.ServingStatus = "NOT_SERVING";
  const publish = (): void => {
    for (const name of ["", ...services.map((service) => service.typeName)]) health?.setStatus(name, status);
  };
  addOnFirstUse(server, reflectionMethods, () => loadReflection(services));
  addOnFirstUse(server, healthMethods, () => {
    const { HealthImplementation }: typeof healthPackage = require("grpc-health-check");
    health = new HealthImplementation();
    publish();
    return health;
  });
  return (serving) => {
    status = serving ? "SERVING" : "NOT_SERVING";
    publish();
  };
}

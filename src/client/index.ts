import type {
  DescMethodServerStreaming,
  DescMethodUnary,
  DescService,
  MessageInitShape,
  MessageShape,
} from "@bufbuild/protobuf";
import type { Value } from "@bufbuild/protobuf/wkt";
import { AdminService } from "../gen/regraft/v1/admin_pb.ts";
import type { ValueRef } from "../gen/regraft/v1/common_pb.ts";
import { EventService } from "../gen/regraft/v1/event_pb.ts";
import { GraphService } from "../gen/regraft/v1/graph_pb.ts";
import { InterruptService } from "../gen/regraft/v1/interrupt_pb.ts";
import { PluginService } from "../gen/regraft/v1/plugin_pb.ts";
import { RunService } from "../gen/regraft/v1/run_pb.ts";
import { WorkerService } from "../gen/regraft/v1/worker_pb.ts";
import { WorkflowService } from "../gen/regraft/v1/workflow_pb.ts";
import { fromText, type Json } from "../model/json.ts";
import { type CallOptions, type ClientOptions, type Connection, createConnection } from "./connection.ts";
import { fromValue, toValue as toWireValue } from "../model/wire-value.ts";

export * from "../gen/regraft/v1/admin_pb.ts";
export * from "../gen/regraft/v1/common_pb.ts";
export * from "../gen/regraft/v1/event_pb.ts";
export * from "../gen/regraft/v1/graph_pb.ts";
export * from "../gen/regraft/v1/interrupt_pb.ts";
export * from "../gen/regraft/v1/plugin_pb.ts";
export * from "../gen/regraft/v1/run_pb.ts";
export * from "../gen/regraft/v1/worker_pb.ts";
export * from "../gen/regraft/v1/workflow_pb.ts";
export type { Status } from "../model/errors.ts";
export type { Json } from "../model/json.ts";
export { ClientError } from "./client-error.ts";
export type { CallOptions, ClientOptions } from "./connection.ts";
export { type ServedTool, serveTools, type WorkerContext, type WorkerOptions } from "./worker.ts";
export { fromValue };

/** Sends what `JSON.stringify` would, so a date is its text and an undefined property is left out. */
export const toValue = (json: Json): Value => toWireValue(fromText(JSON.stringify(json ?? null)));

/** A service's calls. A stream starts when it is first read, and leaving the loop ends it. */
export type ServiceClient<Service extends DescService> = {
  readonly [Name in keyof Service["method"]]: Service["method"][Name] extends DescMethodUnary<infer In, infer Out>
    ? (request: MessageInitShape<In>, options?: CallOptions) => Promise<MessageShape<Out>>
    : Service["method"][Name] extends DescMethodServerStreaming<infer In, infer Out>
      ? (request: MessageInitShape<In>, options?: CallOptions) => AsyncIterable<MessageShape<Out>>
      : never;
};

/** A daemon's API. Every failure is a `ClientError`. */
export interface Client {
  readonly runs: ServiceClient<typeof RunService>;
  readonly graphs: ServiceClient<typeof GraphService>;
  readonly events: ServiceClient<typeof EventService>;
  readonly interrupts: ServiceClient<typeof InterruptService>;
  readonly workflows: ServiceClient<typeof WorkflowService>;
  readonly workers: ServiceClient<typeof WorkerService>;
  readonly plugins: ServiceClient<typeof PluginService>;
  readonly admin: ServiceClient<typeof AdminService>;
  /** The value behind a reference. */
  readValue(ref: ValueRef, options?: CallOptions): Promise<Json>;
  /** A value in whichever form it came: `resolve(run.output, run.outputRef)`. With neither, null. */
  resolve(value: Value | undefined, ref: ValueRef | undefined, options?: CallOptions): Promise<Json>;
  /** Cancels the open calls and drops the connection. */
  close(): void;
}

function bind<Service extends DescService>(service: Service, connection: Connection): ServiceClient<Service>;
function bind(service: DescService, connection: Connection): object {
  return Object.fromEntries(
    service.methods.map((method) => [
      method.localName,
      method.methodKind === "unary"
        ? connection.unary.bind(connection, method)
        : connection.stream.bind(connection, method),
    ]),
  );
}

/** It connects at the first call. While no daemon answers, calls fail at once with `unavailable`. */
export function createClient(options: ClientOptions): Client {
  const connection = createConnection(options);
  const runs = bind(RunService, connection);

  async function readValue(ref: ValueRef, callOptions?: CallOptions): Promise<Json> {
    const chunks: Uint8Array[] = [];
    for await (const { chunk } of runs.readValue({ ref }, callOptions)) chunks.push(chunk);
    return fromText(Buffer.concat(chunks).toString());
  }

  return {
    runs,
    graphs: bind(GraphService, connection),
    events: bind(EventService, connection),
    interrupts: bind(InterruptService, connection),
    workflows: bind(WorkflowService, connection),
    workers: bind(WorkerService, connection),
    plugins: bind(PluginService, connection),
    admin: bind(AdminService, connection),
    readValue,
    resolve: async (value, ref, callOptions) => (ref ? readValue(ref, callOptions) : fromValue(value)),
    close: () => connection.close(),
  };
}

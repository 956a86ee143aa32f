import type {
  DescMessage,
  DescMethod,
  DescMethodServerStreaming,
  DescMethodUnary,
  DescService,
  Message,
  MessageInitShape,
  MessageShape,
} from "@bufbuild/protobuf";
import type { Abort } from "../engine/engine.ts";
import type { TraceContext } from "../model/trace-context.ts";
import type { TokenInfo } from "./access/grant.ts";
import { type Need, needOf } from "./access/needs.ts";

export interface UnaryCall {
  readonly actor: TokenInfo;
  readonly onAbort: Abort;
  /** The caller's place in a trace. */
  readonly trace: () => TraceContext | undefined;
}

export interface StreamCall {
  readonly actor: TokenInfo;
  /** Aborts when the caller has gone, or its token has ended. */
  readonly signal: AbortSignal;
}

/** A service's calls, written once for every protocol. The caller has the scope that the table asks for. */
export type Handlers<Service extends DescService> = {
  readonly [Name in keyof Service["method"]]: Service["method"][Name] extends DescMethodUnary<infer In, infer Out>
    ? (request: MessageShape<In>, call: UnaryCall) => Promise<MessageInitShape<Out>>
    : Service["method"][Name] extends DescMethodServerStreaming<infer In, infer Out>
      ? (request: MessageShape<In>, call: StreamCall) => AsyncIterable<MessageInitShape<Out>>
      : never;
};

export type Reply = MessageInitShape<DescMessage>;

interface Rpc {
  readonly method: DescMethod;
  /** Such as `/regraft.v1.RunService/StartRun`. */
  readonly path: string;
  readonly need: Need;
}

export interface UnaryEndpoint extends Rpc {
  readonly kind: "unary";
  readonly handle: (request: Message, call: UnaryCall) => Promise<Reply>;
}

export interface StreamEndpoint extends Rpc {
  readonly kind: "stream";
  readonly handle: (request: Message, call: StreamCall) => AsyncIterable<Reply>;
}

/** One RPC as the adapters see it. */
export type Endpoint = UnaryEndpoint | StreamEndpoint;

export function endpointsOf<Service extends DescService>(service: Service, handlers: Handlers<Service>): Endpoint[];
export function endpointsOf(service: DescService, handlers: object): Endpoint[] {
  return service.methods.map((method) => {
    const handle: (UnaryEndpoint["handle"] & StreamEndpoint["handle"]) | undefined = Reflect.get(
      handlers,
      method.localName,
    );
    if (!handle) throw new Error(`${method.toString()} has no handler`);
    const rpc = {
      method,
      handle,
      path: `/${service.typeName}/${method.name}`,
      need: needOf(`${service.name}/${method.name}`),
    };
    return method.methodKind === "unary" ? { ...rpc, kind: "unary" } : { ...rpc, kind: "stream" };
  });
}

import type { Problem } from "../../model/errors.ts";
import type { Json, ValueLimits } from "../../model/json.ts";
import type { Manifest } from "../host.ts";
import type { Command, Report } from "../protocol.ts";

/** What a child process, and each of its threads, needs to run a module. */
export interface Assignment {
  readonly code: string;
  /** The materialised bundle. */
  readonly module: string;
  /** The user's file, for messages. */
  readonly file: string;
  /** True when it is being inspected, so that a bad schema is found now and not by the first call. */
  readonly compileSchemas: boolean;
  readonly workDir: string;
  readonly limits: ValueLimits;
  readonly pluginConfig: Readonly<Record<string, Json>>;
  /** How long one turn of a durable function may take, in milliseconds. */
  readonly longestTurn: number;
}

export type ToChild =
  | Command
  | { readonly type: "load"; readonly assignment: Assignment }
  | { readonly type: "ping" }
  | { readonly type: "stop" };

export type FromChild =
  | Report
  | { readonly type: "loaded"; readonly manifest: Manifest }
  | { readonly type: "refused"; readonly problems: readonly Problem[] }
  | { readonly type: "pong" };

/** The pipe that carries these messages. */
export const channelFd = 3;
/** The pipe on which the watchdog thread names a call that has stalled the main one. */
export const alarmFd = 4;
/** Starts the last line that a child prints when an exception ends it. */
export const fatalPrefix = "Uncaught exception: ";

/** How a message carries its input or output, which is JSON text already and is not escaped a second time. */
export interface Codec<Message> {
  split(message: Message): [head: Message, payload: string];
  join(head: Message, payload: string): Message;
}

export const toChild: Codec<ToChild> = {
  split: (message) => (message.type === "call" ? [toChild.join(message, ""), message.request.input] : [message, ""]),
  join: (head, input) => (head.type === "call" ? { ...head, request: { ...head.request, input } } : head),
};

export const fromChild: Codec<FromChild> = {
  split: (message) =>
    message.type === "ended" && message.outcome.kind === "completed"
      ? [fromChild.join(message, ""), message.outcome.output]
      : [message, ""],
  join: (head, output) =>
    head.type === "ended" && head.outcome.kind === "completed"
      ? { ...head, outcome: { ...head.outcome, output } }
      : head,
};

import { availableParallelism } from "node:os";
import { MessageChannel, receiveMessageOnPort, type MessagePort } from "node:worker_threads";
import type { Piscina } from "piscina";
import { messageOf } from "../../model/errors.ts";
import { installedFile } from "../../model/installation.ts";
import type { Command, Report } from "../protocol.ts";
import type { Assignment } from "./messages.ts";

type CallCommand = Extract<Command, { type: "call" }>;

export interface ThreadTask {
  readonly assignment: Assignment;
  readonly command: CallCommand;
  /** Carries the call's later commands one way, and its reports the other. */
  readonly port: MessagePort;
  /** True if it had to wait for a thread, and must report that it has one. */
  readonly queued: boolean;
}

/** Passes calls of `cpu: true` tools on to executors in Piscina's threads. */
export interface Threads {
  start(command: CallCommand): void;
  /** False if the command is not for a call of theirs. */
  handle(command: Command): boolean;
}

const idleMilliseconds = 30_000;
const maxThreads = Math.max(2, availableParallelism());

export function createThreads(assignment: Assignment, report: (report: Report) => void): Threads {
  const calls = new Map<number, { readonly port: MessagePort; readonly controller: AbortController }>();
  let pool: Promise<Piscina> | undefined;

  async function openPool(): Promise<Piscina> {
    const piscina = await import("piscina");
    return new piscina.Piscina({
      filename: installedFile("dist/host/process/thread.entry.js"),
      minThreads: 0,
      maxThreads,
      idleTimeout: idleMilliseconds,
      // Otherwise a thread blocks between tasks, and what its last call printed is held back.
      atomics: "disabled",
      recordTiming: false,
    }).on("error", (error: unknown) => console.error(error));
  }

  async function run(command: CallCommand): Promise<void> {
    const { id } = command;
    const { port1: near, port2: port } = new MessageChannel();
    const controller = new AbortController();
    calls.set(id, { port: near, controller });
    near.on("message", report);
    const queued = calls.size > maxThreads;
    if (queued) report({ type: "queue", id, what: "a thread" });
    let last: Report;
    try {
      const task: ThreadTask = { assignment, command, port, queued };
      last = await (await (pool ??= openPool())).run(task, { transferList: [port], signal: controller.signal });
    } catch (error) {
      const fault = { code: "crashed", message: `the tool's thread ended: ${messageOf(error)}` };
      last = controller.signal.aborted
        ? { type: "stopped", id }
        : { type: "ended", id, outcome: { kind: "failed", fault } };
    }
    // The result comes by another port, and may have overtaken the logs.
    for (let left = receiveMessageOnPort(near); left; left = receiveMessageOnPort(near)) report(left.message);
    near.close();
    calls.delete(id);
    report(last);
  }

  return {
    start: (command) => void run(command),
    handle(command) {
      const call = calls.get(command.id);
      if (command.type === "abort") call?.controller.abort();
      else call?.port.postMessage(command);
      return call !== undefined;
    },
  };
}

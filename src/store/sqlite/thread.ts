import { Worker } from "node:worker_threads";
import { messageOf, RegraftError } from "../../model/errors.ts";
import { installedFile } from "../../model/installation.ts";
import { onProcessExit } from "../exit-hook.ts";
import type { Operations } from "./operations.ts";
import { type ArgumentsOf, gate, type OperationName, type Reply, type ThreadSetup } from "./protocol.ts";

/** A thread with one connection. It keeps the process alive only while a call is pending. */
export interface StoreThread {
  call<Name extends OperationName>(
    name: Name,
    args: ArgumentsOf<Name>,
    transfer?: ArrayBuffer[],
  ): Promise<ReturnType<Operations[Name]>>;
  /** Resolves once the pending calls are answered and the thread has ended by itself. */
  close(): Promise<void>;
}

interface Pending {
  resolve(result: never): void;
  reject(error: RegraftError): void;
}

export function startThread(file: string, role: ThreadSetup["role"]): StoreThread {
  const state = new Int32Array(new SharedArrayBuffer(4));
  // The application's own flags (loaders, `--input-type`) would only slow the thread's start or break it.
  const worker = new Worker(installedFile("dist/store/sqlite/thread.entry.js"), {
    workerData: { file, role, state } satisfies ThreadSetup,
    execArgv: [],
    // Nothing here outlives its request, and V8's default for new objects would hold tens of MiB.
    resourceLimits: { maxYoungGenerationSizeMb: 12 },
  });
  const pending = new Map<number, Pending>();
  let sent = 0;
  let answered = 0;
  let stopped: string | undefined;

  const forgetExit = onProcessExit(() => {
    while (Atomics.compareExchange(state, 0, gate.idle, gate.shut) === gate.busy) Atomics.wait(state, 0, gate.busy);
  });

  worker.on("message", (reply: Reply<never>) => {
    const call = pending.get(answered);
    pending.delete(answered++);
    if (pending.size === 0 && !stopped) worker.unref();
    if (reply[0] === null) call?.resolve(reply[1]);
    else call?.reject(new RegraftError(reply[0], reply[1]));
  });
  worker.on("error", (error) => {
    stopped = `the store's thread failed: ${messageOf(error)}`;
  });
  const ended = new Promise<void>((resolve) => {
    worker.once("exit", () => {
      forgetExit();
      stopped ??= "the store's thread has ended";
      for (const call of pending.values()) call.reject(new RegraftError("unavailable", stopped));
      resolve();
    });
  });

  return {
    call: (name, args, transfer) =>
      new Promise((resolve, reject) => {
        if (stopped) throw new RegraftError("unavailable", stopped);
        worker.postMessage([name, ...args], transfer);
        if (pending.size === 0) worker.ref();
        pending.set(sent++, { resolve, reject });
      }),
    close() {
      if (!stopped) {
        stopped = "the store is closed";
        worker.ref();
        worker.postMessage(null, []);
      }
      return ended;
    },
  };
}

import { AsyncLocalStorage } from "node:async_hooks";
import { inspect } from "node:util";
import type { Tracer } from "../executor/executor.ts";
import { faultOf } from "../executor/fault.ts";
import { fatalPrefix } from "./messages.ts";

/**
 * Takes over this thread's uncaught exceptions and unhandled rejections. One that comes from an executing call fails
 * that call. An exception from no call at all ends the thread, since some call may now be waiting for ever. The rest
 * are only printed.
 */
export function catchStrays(): Tracer {
  const owners = new AsyncLocalStorage<(error: unknown) => boolean>();

  process.on("unhandledRejection", (error) => {
    if (!owners.getStore()?.(error)) console.error(`Unhandled rejection outside any call: ${inspect(error)}`);
  });
  process.on("uncaughtException", (error) => {
    const blame = owners.getStore();
    if (blame?.(error)) return;
    if (blame) return console.error(`Exception from a call that has ended: ${inspect(error)}`);
    const { message, stack = "" } = faultOf(error);
    console.error(`${fatalPrefix}${message}\n${stack}`);
    process.exit(1);
  });

  return (blame, work) => owners.run(blame, work);
}

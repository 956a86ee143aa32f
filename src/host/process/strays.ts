import { AsyncLocalStorage } from "node:async_hooks";
import { messageOf } from "../../model/errors.ts";
import type { Tracer } from "../executor/executor.ts";
import { describe } from "../executor/fault.ts";
import { fatalPrefix } from "./messages.ts";

/**
 * Takes over this thread's uncaught exceptions and unhandled rejections. One that comes from an executing call fails
 * that call. An exception from no call at all ends the thread, since some call may now be waiting for ever. The rest
 * are only printed.
 */
export function catchStrays(): Tracer {
  const owners = new AsyncLocalStorage<(error: unknown) => boolean>();

  process.on("unhandledRejection", (error) => {
    if (!owners.getStore()?.(error)) console.error(`Unhandled rejection outside any call: ${describe(error)}`);
  });
  process.on("uncaughtException", (error) => {
    const blame = owners.getStore();
    if (blame?.(error)) return;
    if (blame) return console.error(`Exception from a call that has ended: ${describe(error)}`);
    console.error(`${fatalPrefix}${messageOf(error)}\n${describe(error)}`);
    process.exit(1);
  });

  return (blame, work) => owners.run(blame, work);
}

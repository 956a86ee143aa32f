import { Worker } from "node:worker_threads";
import { installedFile } from "../../model/installation.ts";

export interface WatchdogData {
  /** The id of the function whose turn it is, or 0; then a count of turns. */
  readonly cells: BigInt64Array;
  readonly longestTurn: number;
}

/** Has a thread watch for a durable function that spins. The result is told of each turn, and the first starts it. */
export function createWatchdog(longestTurn: number): (id: number, running: boolean) => void {
  const cells = new BigInt64Array(new SharedArrayBuffer(16));
  let thread: Worker | undefined;

  return (id, running) => {
    if (!thread) {
      const workerData: WatchdogData = { cells, longestTurn };
      thread = new Worker(installedFile("dist/host/process/watchdog.entry.js"), { workerData });
      thread.unref();
    }
    Atomics.add(cells, 1, 1n);
    if (running) Atomics.store(cells, 0, BigInt(id));
    else Atomics.compareExchange(cells, 0, BigInt(id), 0n);
  };
}

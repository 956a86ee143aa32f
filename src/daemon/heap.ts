import { PerformanceObserver } from "node:perf_hooks";
import v8 from "node:v8";

/** Node 20's own limit. Node 24 goes on to 128 MiB, and stays there. */
const mostYoungBytes = 32 * 2 ** 20;

let watching = false;

/**
 * On a machine with memory to spare, V8 lets the heap reach four times its live size before it collects again. A call
 * that waits for a model lives long enough to be garbage of that kind. V8's limits on size are fixed before any script
 * runs, but it reads its rates of growth at each collection.
 */
export function restrainHeap(): void {
  if (watching) return;
  watching = true;
  v8.setFlagsFromString("--heap-growing-percent=30");
  let factor = 2;
  new PerformanceObserver(() => {
    const young = v8.getHeapSpaceStatistics().find(({ space_name: name }) => name === "new_space");
    // It shrinks when the daemon is idle, and must then be free to grow again.
    const wanted = (young?.space_size ?? 0) < mostYoungBytes ? 2 : 1;
    if (wanted !== factor) v8.setFlagsFromString(`--semi-space-growth-factor=${(factor = wanted)}`);
  }).observe({ type: "gc" });
}

import { PerformanceObserver } from "node:perf_hooks";
import v8 from "node:v8";

const mebibyte = 2 ** 20;

/** Past its size, a space grows at the slow rate. Slowing a small heap too costs a fifth of the throughput. */
const restraints = [
  // Node 24 goes on to 128 MiB, and stays there.
  { space: "new_space", size: 64 * mebibyte, flag: "semi-space-growth-factor", usual: 2, slow: 1 },
  // With 0, V8 chooses.
  { space: "old_space", size: 64 * mebibyte, flag: "heap-growing-percent", usual: 0, slow: 30 },
];

/**
 * On a machine with memory to spare, V8 lets the heap reach four times its live size before it collects again. A call
 * that waits for a model lives long enough to be garbage of that kind. V8's limits on size are fixed before any script
 * runs, but it reads its rates of growth at each collection. Gives a function that stops the watching.
 */
export function restrainHeap(): () => void {
  const rates = new Map<string, number>();
  const observer = new PerformanceObserver(() => {
    const sizes = new Map(v8.getHeapSpaceStatistics().map((each) => [each.space_name, each.space_size]));
    for (const { space, size, flag, usual, slow } of restraints) {
      const rate = (sizes.get(space) ?? 0) < size ? usual : slow;
      if (rate !== (rates.get(flag) ?? usual)) v8.setFlagsFromString(`--${flag}=${rate}`);
      rates.set(flag, rate);
    }
  });
  observer.observe({ type: "gc" });
  return () => observer.disconnect();
}

import v8 from "node:v8";

/**
 * On a machine with memory to spare, V8 lets the heap reach four times its live size before it collects again. A call
 * that waits for a model lives long enough to be garbage of that kind. V8 reads this flag at each collection, so it can
 * be set in a running process, which the size of the young generation cannot.
 */
export function restrainHeap(): void {
  v8.setFlagsFromString("--heap-growing-percent=30");
}

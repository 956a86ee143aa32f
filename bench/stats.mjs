export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[Math.floor((sorted.length - 1) / 2)] + sorted[Math.floor(sorted.length / 2)]) / 2;
}

/** How many milliseconds `task` takes. */
export async function timed(task) {
  const began = performance.now();
  await task();
  return performance.now() - began;
}

/** The times of `count` calls of `task`, one after another. */
export async function timings(count, task) {
  const times = [];
  for (let index = 0; index < count; index++) times.push(await timed(() => task(index)));
  return times;
}

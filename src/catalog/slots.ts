/** Runs a task when a slot is free, never synchronously. Tasks start in the order in which they were given. */
export type Slots = <T>(task: () => Promise<T>) => Promise<T>;

export function createSlots(count: number): Slots {
  const waiting: (() => void)[] = [];
  let free = count;
  return async (task) => {
    await (free-- > 0 ? undefined : new Promise<void>((resolve) => waiting.push(resolve)));
    try {
      return await task();
    } finally {
      free++;
      waiting.shift()?.();
    }
  };
}

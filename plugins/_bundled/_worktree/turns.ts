/** Shared by every call in the process, which for a bundled tool is every call of the daemon. */
const lastInLine = new Map<string, Promise<unknown>>();

/** Runs `work` once all earlier work under `key` has ended. */
export async function inTurn<T>(key: string, work: () => Promise<T>): Promise<T> {
  const mine = (lastInLine.get(key) ?? Promise.resolve()).then(work, work);
  lastInLine.set(key, mine);
  try {
    return await mine;
  } finally {
    if (lastInLine.get(key) === mine) lastInLine.delete(key);
  }
}

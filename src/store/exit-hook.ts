/** Calls `listener` when the process exits, unless the returned function is called first. */
export function onProcessExit(listener: () => void): () => void {
  // An application may open any number of stores, which is not the leak that Node warns of.
  const allow = (more: number): void => {
    const most = process.getMaxListeners();
    if (most > 0) process.setMaxListeners(most + more);
  };
  allow(1);
  process.on("exit", listener);
  return () => {
    process.off("exit", listener);
    allow(-1);
  };
}

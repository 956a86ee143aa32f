import fs from "node:fs";

export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof Error && "code" in error && codes.some((code) => code === error.code);
}

/**
 * Makes a 0600 file unless it exists. It never opens an existing one, because closing any descriptor of a file drops
 * every POSIX lock that the process has on it.
 */
export function createPrivateFile(file: string, content = ""): void {
  try {
    fs.writeFileSync(file, content, { flag: "wx", mode: 0o600 });
  } catch (error) {
    if (!hasCode(error, "EEXIST")) throw error;
  }
}

/** Takes away the access of group and others, as a copy or an archive may have granted. */
export function makePrivate(file: string): void {
  const mode = fs.statSync(file, { throwIfNoEntry: false })?.mode ?? 0;
  if (mode & 0o077) fs.chmodSync(file, mode & 0o700);
}

/** Puts a file's content, or a folder's entries, on disk. */
export async function syncPath(file: string): Promise<void> {
  const handle = await fs.promises.open(file, "r");
  try {
    await handle.sync();
  } finally {
    await handle.close();
  }
}

/** `syncPath` for a thread that may block. */
export function syncPathSync(file: string): void {
  const descriptor = fs.openSync(file, "r");
  try {
    fs.fsyncSync(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
}

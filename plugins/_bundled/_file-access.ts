import { randomUUID } from "node:crypto";
import fs, { constants, type FileHandle } from "node:fs/promises";
import path from "node:path";
import type { ToolContext } from "regraft";
import { collect, tooLarge } from "./_content.ts";
import { failure, refusal } from "./_failure.ts";
import { isDataFolder } from "./_file-root.ts";

/** A path as the step gave it, and where it really is. */
export interface Place {
  readonly name: string;
  readonly file: string;
}

export interface Entry {
  readonly name: string;
  readonly path: string;
  readonly type: "file" | "folder" | "link" | "other";
}

async function using<T>(opening: Promise<FileHandle>, use: (handle: FileHandle) => Promise<T>): Promise<T> {
  const handle = await opening;
  try {
    return await use(handle);
  } finally {
    await handle.close();
  }
}

function notAFile(name: string): Error {
  return refusal("not_a_file", `"${name}" is a folder, a pipe or a device, not a file`);
}

/** Opening a named pipe would otherwise hold one of the daemon's few I/O threads until it had another end. */
function usingFile<T>({ name, file }: Place, flags: number, use: (handle: FileHandle) => Promise<T>): Promise<T> {
  return using(fs.open(file, flags | constants.O_NONBLOCK | constants.O_NOFOLLOW), async (handle) => {
    if (!(await handle.stat()).isFile()) throw notAFile(name);
    return use(handle);
  });
}

export function read(place: Place, { limits, signal }: ToolContext): Promise<Buffer> {
  return usingFile(place, constants.O_RDONLY, (handle) =>
    collect(handle.createReadStream({ signal }), `"${place.name}"`, limits.valueBytes),
  );
}

/** A reader sees the old content or the new, whole. It is on disk before the step's result is. */
export async function write({ name, file }: Place, bytes: Buffer, { signal }: ToolContext): Promise<void> {
  const old = await fs.lstat(file).catch(() => undefined);
  if (old && !old.isFile()) throw notAFile(name);
  const folder = path.dirname(file);
  const draft = path.join(folder, `.${randomUUID()}.tmp`);
  await fs.mkdir(folder, { recursive: true });
  try {
    await using(fs.open(draft, "wx", old ? 0o600 : 0o666), async (handle) => {
      await handle.writeFile(bytes, { signal });
      if (old) await handle.chmod(old.mode & 0o777);
      await handle.sync();
    });
    signal.throwIfAborted();
    await fs.rename(draft, file);
  } catch (error) {
    await fs.rm(draft, { force: true });
    throw error;
  }
  await using(fs.open(folder), (handle) => handle.sync());
}

/** One system call, so that steps that append at once do not interleave. */
export async function append(place: Place, bytes: Buffer, { signal }: ToolContext): Promise<void> {
  await fs.mkdir(path.dirname(place.file), { recursive: true });
  signal.throwIfAborted();
  await usingFile(place, constants.O_WRONLY | constants.O_APPEND | constants.O_CREAT, async (handle) => {
    const { bytesWritten } = await handle.write(bytes);
    if (bytesWritten < bytes.length) {
      throw failure(
        "file_error",
        `"${place.name}" took only ${bytesWritten} of ${bytes.length} bytes; is the disk full?`,
      );
    }
    await handle.sync();
  });
}

export async function list({ name, file }: Place, { limits, signal }: ToolContext): Promise<Entry[]> {
  const entries: Entry[] = [];
  let size = 0;
  for await (const found of await fs.opendir(file)) {
    signal.throwIfAborted();
    if (isDataFolder(found.name)) continue;
    const type = found.isFile() ? "file" : found.isDirectory() ? "folder" : found.isSymbolicLink() ? "link" : "other";
    const entry = { name: found.name, path: path.join(name, found.name), type } as const;
    size += JSON.stringify(entry).length;
    if (size > limits.valueBytes) throw tooLarge(`the listing of "${name}"`, limits.valueBytes);
    entries.push(entry);
  }
  return entries.toSorted((a, b) => (a.name < b.name ? -1 : 1));
}

import { createHash } from "node:crypto";
import fs from "node:fs";

/**
 * A backup ends with this mark and the SHA-256 of all before it. SQLite's own check finds a broken tree, but not a
 * changed byte in a value. SQLite reads no further than its header says, so the file is still a database.
 */
const mark = "regraft-backup sha256 ";
const sealBytes = mark.length + 64;
/** SQLite's default, which a store keeps. */
const pageBytes = 4096;

export async function* sealed(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  const hash = createHash("sha256");
  for await (const chunk of chunks) {
    hash.update(chunk);
    yield chunk;
  }
  yield Buffer.from(mark + hash.digest("hex"));
}

/** False for a file that was changed or cut after it was sealed. A plain database of whole pages has no seal to break. */
export async function isIntact(file: string): Promise<boolean> {
  const { size } = await fs.promises.stat(file);
  if (size % pageBytes === 0) return true;
  const start = size - sealBytes;
  if (start <= 0) return false;
  const hash = createHash("sha256");
  for await (const chunk of fs.createReadStream(file, { end: start - 1 })) hash.update(chunk);
  const seal = Buffer.concat(await fs.createReadStream(file, { start }).toArray());
  return seal.toString() === mark + hash.digest("hex");
}

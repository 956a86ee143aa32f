import { refusal } from "./_failure.ts";

export function tooLarge(what: string, limit: number): Error {
  return refusal("too_large", `${what} is over the limit of ${limit} bytes (limits.value_bytes)`);
}

/** All of a stream's bytes. Past the limit it fails, which destroys the stream. */
export async function collect(stream: AsyncIterable<Buffer>, what: string, limit: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream) {
    size += chunk.length;
    if (size > limit) throw tooLarge(what, limit);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

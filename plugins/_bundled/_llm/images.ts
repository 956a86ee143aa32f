import type { Json } from "regraft";
import { isMap } from "../_json.ts";

/** The formats that every provider takes. */
const image = /^data:image\/(png|jpeg|gif|webp);base64,/;
// In characters of base64. Anthropic takes 5 MB for an image, Google 20 MB for a request, and each turn sends them all.
const largest = 5_000_000;
const allTogether = 16_000_000;

/** The `data:` URLs in a result's `files`, which is where an MCP server's images are. A path is never followed. */
export function filesIn(result: Json): string[] {
  const files = isMap(result) && Array.isArray(result.files) ? result.files : [];
  return files.flatMap((entry) => {
    const url = isMap(entry) && entry.file;
    return typeof url === "string" && url.startsWith("data:") ? url : [];
  });
}

/**
 * Gives the parts of a user's message that show one call's images, up to `most` in a conversation. Chat completions
 * take no image in a tool's result, and every protocol takes one in the message after it.
 */
export function createGallery(most: number): (call: { id: string; name: string }, files: readonly string[]) => Json[] {
  let [count, size] = [0, 0];
  return ({ id, name }, files) => {
    const parts: Json[] = [];
    for (const url of files) {
      if (!image.test(url) || count === most || url.length > Math.min(largest, allTogether - size)) continue;
      count++;
      size += url.length;
      parts.push(`An image from the result of ${name} (call ${id}):`, { image: url });
    }
    return parts;
  };
}

import { hash } from "node:crypto";

/** The SHA-256, in hex, by which definitions, bundles and large values are stored. */
export function hashOf(content: string | Uint8Array): string {
  return hash("sha256", content);
}

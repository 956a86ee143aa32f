import { createRequire } from "node:module";
import path from "node:path";

const require = createRequire(import.meta.url);

/** The absolute path of a file of this package, such as `dist/host/child.entry.js`. */
export function installedFile(name: string): string {
  return path.join(path.dirname(require.resolve("regraft/package.json")), name);
}

export function installedVersion(): string {
  const manifest: { version: string } = require("regraft/package.json");
  return manifest.version;
}

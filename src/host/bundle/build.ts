import fs from "node:fs/promises";
import path from "node:path";
import type { BuildFailure, Message } from "esbuild";
import { messageOf, refuseFile, type Problem } from "../../model/errors.ts";
import type { Built } from "../host.ts";
import { externalPackages, trueLocations } from "./esbuild-plugins.ts";
import { packBundle, type PackageUse } from "./format.ts";

/** An ES module has no `require` of its own for the CommonJS that is bundled into it. */
const banner = `import { createRequire as __createRequire } from "node:module"; const require = __createRequire(import.meta.url);`;

export async function buildBundle(entry: string, workDir: string): Promise<Built> {
  const { build } = await import("esbuild");
  const root = await fs.realpath(workDir);
  const absolute = path.resolve(workDir, entry);
  const file = path.relative(workDir, absolute);
  const packages = new Map<string, PackageUse>();
  try {
    const { outputFiles, metafile } = await build({
      entryPoints: [absolute],
      absWorkingDir: root,
      outfile: "module.mjs",
      bundle: true,
      write: false,
      metafile: true,
      format: "esm",
      platform: "node",
      target: "node20.19",
      sourcemap: "external",
      sourcesContent: false,
      logLevel: "silent",
      banner: { js: banner },
      plugins: [externalPackages(root, path.dirname(absolute), packages), trueLocations],
    });
    const output = (name: string): string => outputFiles.find((made) => made.path.endsWith(name))?.text ?? "";
    const bundle = packBundle({
      file,
      source: output("module.mjs"),
      map: JSON.parse(output("module.mjs.map")),
      // esbuild resolves in parallel, and the hash must not depend on which import came first.
      packages: Object.fromEntries([...packages].toSorted(([a], [b]) => (a < b ? -1 : 1))),
    });
    return { ...bundle, inputs: Object.keys(metafile.inputs).map((input) => path.resolve(root, input)) };
  } catch (error) {
    const messages = isBuildFailure(error) ? error.errors : [{ text: messageOf(error), location: null }];
    throw refuseFile(
      "invalid_plugin",
      messages.map((message) => problemOf(message, file)),
    );
  }
}

function isBuildFailure(error: unknown): error is BuildFailure {
  return error instanceof Error && "errors" in error && Array.isArray(error.errors);
}

function problemOf({ text, location }: Pick<Message, "text" | "location">, file: string): Problem {
  const missingPackage = /^Could not resolve "[^./]/.test(text);
  const hint = missingPackage ? "install the package in this file's folder, or in one above it" : "";
  if (!location) return { file, line: 0, column: 0, message: text, hint, warning: false };
  // esbuild counts columns in bytes, from 0.
  const column = Buffer.from(location.lineText).toString("utf8", 0, location.column).length + 1;
  return { file: location.file, line: location.line, column, message: text, hint, warning: false };
}

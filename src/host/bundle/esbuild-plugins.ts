import { isUtf8 } from "node:buffer";
import fs from "node:fs/promises";
import { isBuiltin } from "node:module";
import path from "node:path";
import { pathToFileURL } from "node:url";
import type { Loader, Plugin } from "esbuild";
import { hashOf } from "../../model/hash.ts";
import type { PackageUse } from "./format.ts";
import { findPackage, packageNameOf } from "./packages.ts";

/** Leaves installed packages out of the bundle, and notes in `used` where to look for each when it is run. */
export function externalPackages(root: string, entryFolder: string, used: Map<string, PackageUse>): Plugin {
  return {
    name: "external-packages",
    async setup(build) {
      const home = await fs.realpath(entryFolder);
      build.onResolve({ filter: /^[^./#]/ }, ({ path: specifier, resolveDir }) => {
        const name = packageNameOf(specifier);
        if (name === "regraft" || isBuiltin(specifier)) return { path: specifier, external: true };
        const found = findPackage(name, resolveDir);
        // It may be a path from tsconfig.json. If not, esbuild reports it with its place.
        if (found === undefined) return undefined;
        const isUsual = found === findPackage(name, home);
        const from = path.relative(root, isUsual ? home : resolveDir);
        // A file in another folder may have a copy of its own, which needs a name of its own.
        const alias = isUsual ? name : `${name}-${hashOf(from).slice(0, 8)}`;
        used.set(alias, { name, from });
        return { path: alias + specifier.slice(name.length), external: true };
      });
    },
  };
}

/** Has `import.meta.url`, `__dirname` and their kin name the file that they are written in, not the bundle. */
export const trueLocations: Plugin = {
  name: "true-locations",
  setup(build) {
    build.onLoad({ filter: /\.[cm]?[jt]sx?$/, namespace: "file" }, async ({ path: file }) => {
      const bytes = await fs.readFile(file);
      if (!isUtf8(bytes)) return { errors: [{ text: `${path.basename(file)} is not UTF-8 text; save it as UTF-8` }] };
      const source = bytes.toString();
      if (!/import\.meta|__dirname|__filename/.test(source)) return undefined;
      const [filename, dirname] = [JSON.stringify(file), JSON.stringify(path.dirname(file))];
      const define = {
        "import.meta.url": JSON.stringify(pathToFileURL(file).href),
        "import.meta.filename": filename,
        "import.meta.dirname": dirname,
        __filename: filename,
        __dirname: dirname,
      };
      return build.esbuild
        .transform(source, { define, loader: loaderOf(file), sourcefile: path.basename(file), sourcemap: "inline" })
        .then(
          ({ code }) => ({ contents: code, loader: "js" as const }),
          // The build meets the same syntax error, and reports it with the file's whole path.
          () => undefined,
        );
    });
  },
};

function loaderOf(file: string): Loader {
  if (file.endsWith("x")) return file.endsWith("tsx") ? "tsx" : "jsx";
  return file.endsWith("ts") ? "ts" : "js";
}

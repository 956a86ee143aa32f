import { randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { installedFile } from "../../model/installation.ts";
import type { Bundle } from "../host.ts";
import { packBundle } from "./format.ts";

/** Imports the plugins that come with Regraft. The build has made each a single file already. */
export function readBundled(): Promise<{ bundle: Bundle; name: string; exported: unknown }[]> {
  // Each host gets its own copy, since a plugin keeps its settings in its module.
  const copy = randomUUID();
  const folder = installedFile("dist/plugins");
  const names = fs.readdirSync(folder).filter((name) => name.endsWith(".js"));
  return Promise.all(
    names.toSorted().map(async (name) => {
      const file = path.join(folder, name);
      const bundle = packBundle({ file: name, source: fs.readFileSync(file, "utf8") });
      const namespace: { default: unknown } = await import(`${pathToFileURL(file).href}?${copy}`);
      return { bundle, name, exported: namespace.default };
    }),
  );
}

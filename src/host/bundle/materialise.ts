import fs from "node:fs/promises";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { installedFile } from "../../model/installation.ts";
import { exists } from "../process/groups.ts";
import type { BundleContent } from "./format.ts";
import { findPackage } from "./packages.ts";

/**
 * Writes a bundle into a new folder, and gives the path of its module. Its imports are bound by links in a
 * `node_modules` beside it, so Node resolves them itself, to wherever Regraft and the packages are today.
 */
export async function materialise(content: BundleContent, cacheDir: string, workDir: string): Promise<string> {
  await fs.mkdir(cacheDir, { recursive: true, mode: 0o700 });
  const folder = await fs.mkdtemp(path.join(cacheDir, `module-${process.pid}-`));
  const module = path.join(folder, "module.mjs");
  const root = await fs.realpath(workDir);
  const packages = content.packages ?? (await ownPackages());

  const link = async (name: string, target: string | undefined): Promise<void> => {
    if (target === undefined) return;
    const place = path.join(folder, "node_modules", name);
    await fs.mkdir(path.dirname(place), { recursive: true });
    await fs.symlink(target, place, "dir");
  };
  await Promise.all([
    fs.writeFile(module, content.source + mapComment(content, root)),
    link("regraft", installedFile("")),
    ...Object.entries(packages).map(([alias, { name, from }]) =>
      link(alias, findPackage(name, path.resolve(root, from))),
    ),
  ]);
  return module;
}

export async function discard(module: string): Promise<void> {
  await fs.rm(path.dirname(module), { recursive: true, force: true });
}

/** Removes the folders of daemons that were killed before they could. */
export async function discardAbandoned(cacheDir: string): Promise<void> {
  await fs.mkdir(cacheDir, { recursive: true, mode: 0o700 });
  for (const name of await fs.readdir(cacheDir)) {
    const owner = /^module-(\d+)-/.exec(name)?.[1];
    if (owner && !exists(Number(owner))) await fs.rm(path.join(cacheDir, name), { recursive: true, force: true });
  }
}

function mapComment({ map }: BundleContent, root: string): string {
  if (!map) return "";
  const sources = map.sources.map((source) => new URL(source, pathToFileURL(`${root}/`)).href);
  const encoded = Buffer.from(JSON.stringify({ ...map, sources })).toString("base64");
  return `\n//# sourceMappingURL=data:application/json;base64,${encoded}\n`;
}

async function ownPackages(): Promise<NonNullable<BundleContent["packages"]>> {
  const manifest: { dependencies: object } = JSON.parse(await fs.readFile(installedFile("package.json"), "utf8"));
  const from = installedFile("");
  return Object.fromEntries(Object.keys(manifest.dependencies).map((name) => [name, { name, from }]));
}

import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { onTestFinished, vi } from "vitest";
import type { Catalog, CatalogChange } from "../../src/catalog/catalog.ts";
import { type CatalogOptions, openCatalog } from "../../src/catalog/open.ts";
import { createHost } from "../../src/host/create-host.ts";
import { createManualClock } from "../../src/model/clock.ts";
import { defaultLimits } from "../../src/model/limits.ts";
import { silentLogger } from "../../src/model/logger.ts";
import { openSqliteStore } from "../../src/store/sqlite/index.ts";

export const steps = (description: string, id?: string) =>
  `${id ? `id: ${id}\n` : ""}description: ${description}\nsteps:\n  - id: a\n    tool: echo\n`;

export const plugin = (name: string, tools: Record<string, string>) =>
  `export default { name: "${name}", tools: { ${Object.entries(tools)
    .map(([tool, description]) => `${tool}: { description: "${description}", run: () => null }`)
    .join(", ")} } };`;

export const ids = (catalog: Catalog) => catalog.workflows().map(({ workflow }) => workflow.id);

/** File times are real ones, and a file that was written in their latest tick is always read again. */
export const settle = () => sleep(40);

/** The next change that fits. */
export function nextChange(catalog: Catalog, fits: Partial<CatalogChange>) {
  return new Promise<CatalogChange>((resolve) =>
    catalog.onChange((change) => {
      if (Object.entries(fits).every(([key, value]) => Reflect.get(change, key) === value)) resolve(change);
    }),
  );
}

/** A temporary project with a real store and host. Each `open` is a restart. */
export async function folder(files: Record<string, string> = {}) {
  const dir = fs.mkdtempSync(path.join(os.tmpdir(), "regraft-catalog-"));
  const store = await openSqliteStore(":memory:");
  const clock = createManualClock();
  const at = (name: string) => path.join(dir, name);
  let close = async () => {};
  onTestFinished(async () => {
    await close();
    await store.close();
    fs.rmSync(dir, { recursive: true, force: true });
  });

  function write(name: string, text: string | Uint8Array) {
    fs.mkdirSync(path.dirname(at(name)), { recursive: true });
    fs.writeFileSync(at(name), text);
  }

  async function open(options: Partial<CatalogOptions> = {}) {
    await close();
    const shared = { limits: defaultLimits, clock, logger: silentLogger };
    const host = createHost({
      ...shared,
      cacheDir: at(".regraft/cache"),
      workDir: dir,
      pluginConfig: {},
      secret: () => "",
      loadBundle: async () => undefined,
    });
    const calls = {
      bundle: vi.spyOn(host, "bundle"),
      inspect: vi.spyOn(host, "inspect"),
      retire: vi.spyOn(host, "retire"),
    };
    close = () => host.close();
    const catalog = await openCatalog({ ...shared, dir, watch: false, store, host, ...options });
    close = () => catalog.close().then(() => host.close());
    const changes: string[] = [];
    catalog.onChange(({ type, kind, name, file }) => changes.push(`${type} ${kind} ${name} ${file}`.trim()));
    return { catalog, changes, calls, host };
  }

  for (const [name, text] of Object.entries(files)) write(name, text);
  return { dir, store, clock, at, write, open, remove: (name: string) => fs.rmSync(at(name), { recursive: true }) };
}

import { isDeepStrictEqual } from "node:util";
import { openCatalog } from "../catalog/open.ts";
import { type EngineParts, openEngine } from "../engine/open.ts";
import { withTriggers } from "../engine/triggers/triggers.ts";
import { createHost } from "../host/create-host.ts";
import type { Json } from "../model/json.ts";
import type { Runtime } from "./runtime.ts";

export interface Assembly extends Omit<EngineParts, "catalog" | "host"> {
  /** The project folder, if there is one. */
  readonly dir: string | undefined;
  readonly watch: boolean;
  readonly modules?: readonly unknown[] | undefined;
  readonly cacheDir: string;
  readonly pluginConfig?: Readonly<Record<string, Json>> | undefined;
}

/** Wires a host, a catalog and an engine to a store. Closing the result leaves the store open. */
export async function assemble(parts: Assembly): Promise<Runtime> {
  const { dir, watch, modules = [], cacheDir, store, vault, clock, limits, logger } = parts;
  // The host reads this whenever it sets a plugin up.
  const pluginConfig = { ...parts.pluginConfig };
  const host = createHost({
    cacheDir,
    pluginConfig,
    limits,
    clock,
    logger,
    workDir: dir ?? process.cwd(),
    secret: (name) => vault.get(name),
    async loadBundle(code) {
      const bytes = await store.value(code);
      return bytes && { code, text: new TextDecoder().decode(bytes) };
    },
  });
  const closers = [(): Promise<void> => host.close()];
  const closeAll = async (): Promise<void> => {
    for (const close of closers.toReversed()) await close();
  };
  try {
    const catalog = await openCatalog({
      ...(dir !== undefined && { dir }),
      watch,
      modules,
      store,
      host,
      limits,
      clock,
      logger,
    });
    closers.push(() => catalog.close());
    const bare = await openEngine({ ...parts, catalog, host });
    const { engine, triggers } = withTriggers({ engine: bare, catalog, store, clock, logger });
    const configurePlugins: Runtime["configurePlugins"] = (next) => {
      for (const name of Object.keys({ ...pluginConfig, ...next })) {
        if (isDeepStrictEqual(pluginConfig[name] ?? null, next[name] ?? null)) continue;
        pluginConfig[name] = next[name] ?? null;
        const plugin = catalog.plugins().find((entry) => entry.name === name);
        if (plugin) host.retire(plugin.code);
      }
    };
    return {
      engine,
      triggers,
      catalog,
      store,
      vault,
      clock,
      limits,
      configurePlugins,
      close: (grace) => engine.stop(grace).finally(closeAll),
    };
  } catch (error) {
    await closeAll();
    throw error;
  }
}

import fs from "node:fs";
import type { Host } from "../host/host.ts";
import type { McpHost } from "../host/mcp/servers.ts";
import type { WorkerHost } from "../host/workers/workers.ts";
import type { Clock } from "../model/clock.ts";
import { RegraftError } from "../model/errors.ts";
import type { Limits } from "../model/limits.ts";
import type { Logger } from "../model/logger.ts";
import { didYouMean } from "../model/suggest.ts";
import type { Store } from "../store/store.ts";
import { adoptModules } from "./adopt.ts";
import type { Catalog, CatalogChange, PluginEntry, WorkflowEntry } from "./catalog.ts";
import { announce } from "./changes.ts";
import { claimOf } from "./claims.ts";
import { createDefinitions } from "./definitions.ts";
import type { Files } from "./folders.ts";
import { createListings } from "./listings.ts";
import { createFileLoader } from "./load-file.ts";
import { needsOf } from "./needs.ts";
import { openProject } from "./project.ts";
import { openRegistry } from "./registry.ts";
import { openReloader } from "./reloader.ts";
import { openRemoteTools } from "./remote-tools.ts";
import { createSlots } from "./slots.ts";
import { createSnapshots } from "./snapshot.ts";
import { createSources } from "./sources.ts";
import type { NameKind } from "./unknown-names.ts";
import { createVersions } from "./versions.ts";

export interface CatalogOptions {
  /** The project folder. Without it there are only the bundled plugins, `modules` and registered workflows. */
  readonly dir?: string | undefined;
  readonly watch: boolean;
  /** An embedding application's plugins, scripts, graphs and workflow documents. */
  readonly modules?: readonly unknown[] | undefined;
  readonly store: Store;
  readonly host: Host & McpHost & WorkerHost;
  readonly limits: Limits;
  readonly clock: Clock;
  readonly logger: Logger;
}

/** Resolves once the folders are loaded. A broken file is in `problems`; a broken one of `modules` throws. */
export async function openCatalog(options: CatalogOptions): Promise<Catalog> {
  const { store, host, limits, clock, logger } = options;
  const root = options.dir === undefined ? undefined : fs.realpathSync(options.dir);
  const listeners = new Set<(change: CatalogChange) => void>();
  /** Who holds a name is decided and stored by one task at a time. */
  const exclusively = createSlots(1);

  const adopted = adoptModules(options.modules ?? [], host, limits);
  const definitions = createDefinitions(store, limits);
  const versions = createVersions(store, clock);
  const registry = await openRegistry({ store, definitions, versions, logger });
  const snapshots = createSnapshots({ root: root ?? "", store, definitions, limits });
  const isRegistered = (id: string): boolean => registry.entries.has(id);
  const changed = (): Promise<void> =>
    exclusively(() => publish(project.view().files)).catch((error: unknown) =>
      logger.error({ err: error }, "cannot store the tools of an MCP server"),
    );
  const listings = createListings({ host, clock, logger, retry: options.watch, changed });
  const project = await openProject({ adopted, isRegistered, store, host, definitions, versions, snapshots, listings });
  const remote = await openRemoteTools({
    store,
    logger,
    exclusively,
    workers: host.workers,
    view: project.view,
    announce: (change) => announce(change, listeners, logger),
  });
  const offer: Catalog["offer"] = (kind, name) =>
    project.view().offers.get(claimOf(kind, name)) ?? (kind === "tool" ? remote.offer(name) : undefined);
  const plugins = (): PluginEntry[] => [...project.view().plugins, ...remote.plugins()];

  const entry = (id: string): WorkflowEntry | undefined => project.view().workflows.get(id) ?? registry.entries.get(id);
  const entries = (): Map<string, WorkflowEntry> => new Map([...registry.entries, ...project.view().workflows]);
  const namesOf = (kind: NameKind): string[] =>
    kind === "workflow"
      ? [...entries().keys()]
      : plugins()
          .flatMap(({ offers }) => offers)
          .filter((offer) => offer.kind === kind)
          .map(({ name }) => name);
  const sources = createSources(definitions, namesOf, limits);
  const unknown = (id: string): RegraftError =>
    new RegraftError("unknown_workflow", `there is no workflow "${id}"${didYouMean(id, entries().keys())}`);
  const announceRegistered = (type: CatalogChange["type"], name: string, hash: string): void =>
    announce({ type, kind: "workflow", name, file: "", hash, problems: [] }, listeners, logger);

  let published = false;
  async function publish(files: Files): Promise<void> {
    for (const change of await project.publish(files)) announce(change, listeners, logger);
    published = true;
  }

  const reloader =
    root === undefined
      ? undefined
      : await openReloader({
          root,
          watch: options.watch,
          load: createFileLoader({ root, host, limits }),
          known: () => project.view().files,
          publish: (files) => exclusively(() => publish(files)),
          clock,
          logger,
        });
  // An unchanged project gives the reloader nothing to publish.
  if (!published) await exclusively(() => publish(reloader ? project.view().files : new Map()));

  return {
    workflow: (id) => entry(id)?.workflow,
    offer,
    definition: (hash) => definitions.get(hash),

    workflows: () => [...entries().values()].toSorted((a, b) => compare(a.workflow.id, b.workflow.id)),
    async versions(id) {
      const list = await versions.list(id, entry(id));
      if (list.length === 0) throw unknown(id);
      return Promise.all(
        list.map(async ({ hash, file, createdAt }) => ({ workflow: await definitions.get(hash), file, createdAt })),
      );
    },
    plugins: () => plugins().toSorted((a, b) => compare(a.name, b.name)),
    workers: remote.desk,
    problems: (kind) =>
      [...project.view().standings.values()].flatMap((file) => (file.kind === kind ? file.problems : [])),

    validate: (source) => sources.validate(source),
    pin: (source) => sources.pin(source),
    async register(source) {
      const { workflow, warnings } = await sources.accept(source);
      return exclusively(async () => {
        const holder = project.view().workflows.get(workflow.id);
        if (holder) throw new RegraftError("duplicate_id", `${origin(holder)}; change it there, or use another id`);
        const previous = registry.entries.get(workflow.id);
        if (previous?.workflow.hash === workflow.hash) return { entry: previous, warnings };
        const added = await versions.enter(await definitions.keep(workflow), "");
        await registry.set(added);
        announceRegistered("loaded", workflow.id, workflow.hash);
        return { entry: added, warnings };
      });
    },
    remove: (id) =>
      exclusively(async () => {
        const holder = project.view().workflows.get(id);
        if (holder) throw new RegraftError("wrong_state", `${origin(holder)}; remove it there`);
        if (!isRegistered(id)) throw unknown(id);
        await registry.delete(id);
        announceRegistered("removed", id, "");
        // A file may be waiting for the id.
        await publish(project.view().files);
      }),

    rescan: async () => reloader?.rescan(),
    awaitTools: (need) => listings.meet(need ? needsOf(need.workflow, need.lacking, offer) : () => "retry"),
    onChange(listener) {
      listeners.add(listener);
      return () => void listeners.delete(listener);
    },
    async close() {
      await reloader?.close();
      listings.close();
      await exclusively(async () => listeners.clear());
    },
  };
}

const compare = (a: string, b: string): number => Number(a > b) - Number(a < b);

const origin = ({ workflow, file }: WorkflowEntry): string =>
  `workflow "${workflow.id}" comes from ${file || "the application's own modules"}`;

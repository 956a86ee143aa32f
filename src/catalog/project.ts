import type { Bundle, Host } from "../host/host.ts";
import type { Offer } from "../model/calls.ts";
import type { Store } from "../store/store.ts";
import type { CatalogChange, WorkflowEntry } from "./catalog.ts";
import { changesBetween } from "./changes.ts";
import { claimOf, type Settlement, settleClaims } from "./claims.ts";
import type { Definitions } from "./definitions.ts";
import type { Files } from "./folders.ts";
import type { Listings } from "./listings.ts";
import { codeOf, type Content, type FileState } from "./load-file.ts";
import { linkProfiles } from "./profiles.ts";
import type { Snapshots } from "./snapshot.ts";
import { versionOf, type Versions } from "./versions.ts";

/** All that is in use, apart from registered workflows. It is replaced as a whole. */
export interface View extends Omit<Settlement, "workflows"> {
  readonly files: Files;
  readonly workflows: ReadonlyMap<string, WorkflowEntry>;
  /** By `claimOf`. */
  readonly offers: ReadonlyMap<string, Offer>;
}

export interface Project {
  view(): View;
  /** Stores what is new in `files` and only then puts it into use. If that fails, nothing changes. One call at a time. */
  publish(files: Files): Promise<CatalogChange[]>;
}

export interface ProjectOptions {
  readonly adopted: readonly Content[];
  readonly isRegistered: (id: string) => boolean;
  readonly store: Store;
  readonly host: Host;
  readonly definitions: Definitions;
  readonly versions: Versions;
  readonly snapshots: Snapshots;
  readonly listings: Listings;
}

/** Until the first `publish`, the view has only the files and the holders that the last process left. */
export async function openProject(options: ProjectOptions): Promise<Project> {
  const { store, host, definitions, versions, snapshots, listings, isRegistered } = options;
  const storeBundle = ({ code, text }: Bundle): Promise<void> =>
    store.putValue({ hash: code, bytes: Buffer.from(text) });
  const keep = async (content: Content): Promise<Content> =>
    content.kind === "plugin" ? content : { ...content, workflow: await definitions.keep(content.workflow) };

  const [last, shipped, adopted] = await Promise.all([
    snapshots.read(),
    host.bundled(),
    Promise.all(options.adopted.map(keep)),
  ]);
  await Promise.all(
    shipped.filter(({ bundle }) => !last.bundled.includes(bundle.code)).map(({ bundle }) => storeBundle(bundle)),
  );
  const bundled = shipped.flatMap(({ manifest }) => (manifest.kind === "plugin" ? manifest : []));

  let inUse = new Map(last.versions.map((version) => [version.id, version]));
  let view: View = { ...last, workflows: new Map(), offers: new Map(), plugins: [], standings: new Map() };

  async function stored({ bundle, ...state }: FileState): Promise<[string, FileState]> {
    const [content] = await Promise.all([state.content && keep(state.content), bundle && storeBundle(bundle)]);
    return [state.file, { ...state, content }];
  }

  async function enter({ workflow, file }: Settlement["workflows"][number]): Promise<WorkflowEntry> {
    const known = inUse.get(workflow.id);
    if (known?.hash === workflow.hash) return { workflow, file, createdAt: known.createdAt };
    return versions.enter(workflow, file);
  }

  async function publish(loaded: Files): Promise<CatalogChange[]> {
    const states = [...loaded.values()];
    const derived = new Map([...linkProfiles(states), ...listings.complete(states)]);
    const completed = states.map((state) => {
      const { content = state.content } = derived.get(state.file) ?? {};
      return { ...state, content };
    });
    const files = new Map(await Promise.all(completed.map(stored)));
    // What is wrong outside a file is not kept with it, since that can be mended while the file stays as it is.
    const judged = [...files.values()].map((state) => {
      const problem = derived.get(state.file)?.problem;
      return problem ? { ...state, problems: [...state.problems, problem] } : state;
    });
    const settled = settleClaims({ bundled, adopted, files: judged, isRegistered }, view.holders);
    const entries = await Promise.all(settled.workflows.map(enter));
    const current = entries.map(versionOf);
    const staying = new Set(current.map(({ hash }) => hash));
    await Promise.all([...inUse.values()].filter(({ hash }) => !staying.has(hash)).map((old) => versions.archive(old)));
    await snapshots.write({
      files,
      holders: settled.holders,
      versions: current,
      bundled: bundled.map(({ code }) => code),
    });

    const before = view;
    const offers = settled.plugins.flatMap((plugin) => plugin.offers);
    inUse = new Map(current.map((version) => [version.id, version]));
    view = {
      ...settled,
      files,
      workflows: new Map(entries.map((entry) => [entry.workflow.id, entry])),
      offers: new Map(offers.map((offer) => [claimOf(offer.kind, offer.name), offer])),
    };
    listings.follow([...files.values()].filter(({ file }) => settled.standings.get(file)?.hash));
    const codes = codesInUse(view);
    for (const code of codesInUse(before)) if (!codes.has(code)) host.retire(code);
    return changesBetween(before.standings, settled);
  }

  return { view: () => view, publish };
}

function codesInUse({ standings, files }: View): Set<string> {
  return new Set([...standings.values()].flatMap(({ file, hash }) => (hash && codeOf(files.get(file)?.content)) || []));
}

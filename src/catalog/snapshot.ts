import { RegraftError } from "../model/errors.ts";
import { installedFile, installedVersion } from "../model/installation.ts";
import type { Limits } from "../model/limits.ts";
import type { Store } from "../store/store.ts";
import type { Holders } from "./claims.ts";
import type { Definitions } from "./definitions.ts";
import type { Files } from "./folders.ts";
import type { Content, FileState, Plugin } from "./load-file.ts";
import { hasErrors } from "./problems.ts";
import { createRecords } from "./records.ts";
import type { Version } from "./versions.ts";

/** What the next start needs in order to load only what has changed, and to keep last good versions. */
export interface Snapshot {
  readonly files: Files;
  readonly holders: Holders;
  /** The workflows in use. */
  readonly versions: readonly Version[];
  /** The bundled plugins' codes, which are in the store. */
  readonly bundled: readonly string[];
}

export interface Snapshots {
  read(): Promise<Snapshot>;
  write(snapshot: Snapshot): Promise<void>;
}

interface Stored extends Pick<Snapshot, "versions" | "bundled"> {
  readonly basis: string;
  /** A workflow is there by its hash. */
  readonly files: readonly (Omit<FileState, "content" | "bundle"> & { readonly content?: Plugin | string })[];
  readonly holders: readonly [string, string][];
}

/** The whole project is one record, so that a change to many files is one write. */
export function createSnapshots(options: {
  root: string;
  store: Store;
  definitions: Definitions;
  limits: Limits;
}): Snapshots {
  const records = createRecords<Stored>(options.store, "catalog");
  /** All that the result of a load depends on, apart from its files. */
  const basis = JSON.stringify([installedVersion(), installedFile("."), options.root, options.limits]);

  async function restore(content: Plugin | string | undefined): Promise<Content | undefined> {
    if (typeof content !== "string") return content;
    try {
      return { kind: "workflow", workflow: await options.definitions.get(content) };
    } catch (error) {
      // What this release cannot compile is read from its file again, which reports the cause with its place.
      if (error instanceof RegraftError && error.code !== "unavailable") return undefined;
      throw error;
    }
  }

  return {
    async read() {
      const stored = await records.get("project");
      const files = (stored?.files ?? []).map(async (state): Promise<[string, FileState]> => {
        const content = await restore(state.content);
        const sameBasis = stored?.basis === basis;
        // A restart is how people ask for a broken file to be tried again.
        const trusted = sameBasis && content && !hasErrors(state.problems);
        return [state.file, { ...state, content, stamps: trusted ? state.stamps : [] }];
      });
      const { holders = [], versions = [], bundled = [] } = stored ?? {};
      return { files: new Map(await Promise.all(files)), holders: new Map(holders), versions, bundled };
    },
    async write({ files, holders, versions, bundled }) {
      const states = [...files.values()].map(({ kind, file, stamps, problems, content, profile }) => {
        return {
          kind,
          file,
          stamps,
          problems,
          profile,
          content: content?.kind === "workflow" ? content.workflow.hash : content,
        };
      });
      await records.update("project", () => ({ basis, files: states, holders: [...holders], versions, bundled }));
    },
  };
}

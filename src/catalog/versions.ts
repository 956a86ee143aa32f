import type { Clock } from "../model/clock.ts";
import type { Workflow } from "../model/workflow.ts";
import type { Store } from "../store/store.ts";
import type { WorkflowEntry } from "./catalog.ts";
import { createRecords } from "./records.ts";

export interface Version {
  readonly id: string;
  readonly hash: string;
  readonly file: string;
  readonly createdAt: number;
}

/** Each workflow's earlier versions. One is written only as it goes out of use, so a new workflow costs no write here. */
export interface Versions {
  /** The latest first. */
  list(id: string, current: WorkflowEntry | undefined): Promise<readonly Version[]>;
  /** The entry of a version that comes into use. One that returns has the time when it was first seen. */
  enter(workflow: Workflow, file: string): Promise<WorkflowEntry>;
  /** Call it before the version is replaced or removed on disk, so that a crash cannot lose it. */
  archive(version: Version): Promise<void>;
}

const kept = 100;

export function versionOf({ workflow: { id, hash }, file, createdAt }: WorkflowEntry): Version {
  return { id, hash, file, createdAt };
}

const putFirst = (version: Version, list: readonly Version[]): Version[] =>
  [version, ...list.filter(({ hash }) => hash !== version.hash)].slice(0, kept);

export function createVersions(store: Store, clock: Clock): Versions {
  const lists = createRecords<readonly Version[]>(store, "workflow-versions");
  return {
    async list(id, current) {
      const earlier = (await lists.get(id)) ?? [];
      return current ? putFirst(versionOf(current), earlier) : earlier;
    },
    async enter(workflow, file) {
      const seen = (await lists.get(workflow.id))?.find(({ hash }) => hash === workflow.hash);
      return { workflow, file, createdAt: seen?.createdAt ?? clock.now() };
    },
    archive: (version) => lists.update(version.id, (list = []) => putFirst(version, list)),
  };
}

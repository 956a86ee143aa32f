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

/** The versions that each workflow has had in use, the latest first. */
export interface Versions {
  of(id: string): Promise<readonly Version[]>;
  /** Notes that a version comes into use. One that returns keeps the time when it was first seen. */
  add(workflow: Workflow, file: string): Promise<WorkflowEntry>;
}

const kept = 100;

export function versionOf({ workflow: { id, hash }, file, createdAt }: WorkflowEntry): Version {
  return { id, hash, file, createdAt };
}

export function createVersions(store: Store, clock: Clock): Versions {
  const lists = createRecords<readonly Version[]>(store, "workflow-versions");
  return {
    of: async (id) => (await lists.get(id)) ?? [],
    async add(workflow, file) {
      const { id, hash } = workflow;
      const [{ createdAt }] = await lists.update(id, (list = []): readonly [Version, ...Version[]] => [
        { id, hash, file, createdAt: list.find((version) => version.hash === hash)?.createdAt ?? clock.now() },
        ...list.filter((version) => version.hash !== hash).slice(0, kept - 1),
      ]);
      return { workflow, file, createdAt };
    },
  };
}

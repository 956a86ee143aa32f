import { messageOf } from "../model/errors.ts";
import type { Logger } from "../model/logger.ts";
import type { Store } from "../store/store.ts";
import type { WorkflowEntry } from "./catalog.ts";
import type { Definitions } from "./definitions.ts";
import { createRecords } from "./records.ts";
import { type Version, versionOf } from "./versions.ts";

/** The workflows that were registered through the API. A change is on disk before it shows. */
export interface Registry {
  readonly entries: ReadonlyMap<string, WorkflowEntry>;
  set(entry: WorkflowEntry): Promise<void>;
  delete(id: string): Promise<void>;
}

export async function openRegistry(store: Store, definitions: Definitions, logger: Logger): Promise<Registry> {
  const records = createRecords<Version>(store, "workflow");
  const entries = new Map<string, WorkflowEntry>();
  const restore = async ({ id, hash, file, createdAt }: Version): Promise<void> => {
    try {
      entries.set(id, { workflow: await definitions.get(hash), file, createdAt });
    } catch (error) {
      logger.error({ workflow: id, problems: [messageOf(error)] }, "registered workflow not loaded; register it again");
    }
  };
  await Promise.all((await records.all()).map(restore));
  return {
    entries,
    async set(entry) {
      await records.update(entry.workflow.id, () => versionOf(entry));
      entries.set(entry.workflow.id, entry);
    },
    async delete(id) {
      await records.update(id, () => undefined);
      entries.delete(id);
    },
  };
}

import { messageOf } from "../model/errors.ts";
import type { Logger } from "../model/logger.ts";
import type { Store } from "../store/store.ts";
import type { WorkflowEntry } from "./catalog.ts";
import type { Definitions } from "./definitions.ts";
import { createRecords } from "./records.ts";
import { type Version, versionOf, type Versions } from "./versions.ts";

/** The workflows that were registered through the API. A change is on disk before it shows. */
export interface Registry {
  readonly entries: ReadonlyMap<string, WorkflowEntry>;
  set(entry: WorkflowEntry): Promise<void>;
  delete(id: string): Promise<void>;
}

interface RegistryOptions {
  readonly store: Store;
  readonly definitions: Definitions;
  readonly versions: Versions;
  readonly logger: Logger;
}

export async function openRegistry({ store, definitions, versions, logger }: RegistryOptions): Promise<Registry> {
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

  async function replace(id: string, next: WorkflowEntry | undefined): Promise<void> {
    const previous = entries.get(id);
    if (previous) await versions.archive(versionOf(previous));
    await records.update(id, () => next && versionOf(next));
    if (next) entries.set(id, next);
    else entries.delete(id);
  }

  return { entries, set: (entry) => replace(entry.workflow.id, entry), delete: (id) => replace(id, undefined) };
}

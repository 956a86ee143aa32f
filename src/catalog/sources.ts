import { LRUCache } from "lru-cache";
import { readWorkflowAsync } from "../definition/index.ts";
import { type Problem, refuseFile } from "../model/errors.ts";
import { hashOf } from "../model/hash.ts";
import type { Limits } from "../model/limits.ts";
import type { Workflow } from "../model/workflow.ts";
import type { Catalog, Source } from "./catalog.ts";
import type { Definitions } from "./definitions.ts";
import { type NameKind, unknownNames } from "./unknown-names.ts";

/** Definitions that callers send. */
export interface Sources extends Pick<Catalog, "validate" | "pin"> {
  /** Throws `invalid_workflow`. */
  accept(source: Source): Promise<{ readonly workflow: Workflow; readonly warnings: readonly Problem[] }>;
}

export function createSources(
  definitions: Definitions,
  namesOf: (kind: NameKind) => string[],
  limits: Limits,
): Sources {
  /** The hash of the definition that each recent source gave, so that the same source is not parsed again. */
  const pinned = new LRUCache<string, Promise<string>>({ max: 1000 });

  async function check(source: Source): Promise<{ workflow?: Workflow | undefined; problems: Problem[] }> {
    const { workflow, problems } = await readWorkflowAsync(source, limits);
    const all = [...problems, ...(workflow ? unknownNames(workflow, source, namesOf, limits) : [])];
    return { workflow, problems: all.toSorted((a, b) => a.line - b.line || a.column - b.column) };
  }

  async function accept(source: Source): ReturnType<Sources["accept"]> {
    const { workflow, problems } = await check(source);
    if (!workflow) throw refuseFile("invalid_workflow", problems);
    return { workflow, warnings: problems };
  }

  return {
    accept,
    validate: async (source) => (await check(source)).problems,
    async pin(source) {
      const key = hashOf(JSON.stringify(source));
      let hash = pinned.get(key);
      if (!hash) {
        hash = accept(source).then(async ({ workflow }) => (await definitions.keep(workflow)).hash);
        pinned.set(key, hash);
        hash.catch(() => pinned.delete(key));
      }
      return definitions.get(await hash);
    },
  };
}

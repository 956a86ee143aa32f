import { LRUCache } from "lru-cache";
import { compileDefinition } from "../definition/index.ts";
import { RegraftError } from "../model/errors.ts";
import type { Limits } from "../model/limits.ts";
import type { Definition, Workflow } from "../model/workflow.ts";
import type { Store } from "../store/store.ts";

/** Compiled workflows by hash. Each is in the store, and is one object for as long as anything holds it. */
export interface Definitions {
  /** Throws `unknown_workflow`. */
  get(hash: string): Promise<Workflow>;
  /** Stores a workflow, and gives the object to use in its place. */
  keep(workflow: Workflow): Promise<Workflow>;
}

/** What stays compiled while nothing holds it. */
const spare = { workflows: 256, steps: 200_000 };

export function createDefinitions(store: Store, limits: Limits): Definitions {
  const held = new Map<string, WeakRef<Workflow>>();
  const collected = new FinalizationRegistry<string>((hash) => {
    if (!held.get(hash)?.deref()) held.delete(hash);
  });
  const recent = new LRUCache<string, Workflow>({
    max: spare.workflows,
    maxSize: spare.steps,
    sizeCalculation: (workflow) => workflow.steps.length + 1,
  });
  const reading = new Map<string, Promise<Workflow>>();
  // A definition was within the limits when it was stored, and lowering them must not break the runs that have it.
  const most = Number.MAX_SAFE_INTEGER;
  const unlimited: Limits = { ...limits, fileBytes: most, fileSteps: most, fileDepth: most };

  const cached = (hash: string): Workflow | undefined => recent.get(hash) ?? held.get(hash)?.deref();

  function remember(workflow: Workflow): Workflow {
    const same = cached(workflow.hash);
    if (same) return same;
    held.set(workflow.hash, new WeakRef(workflow));
    collected.register(workflow, workflow.hash);
    recent.set(workflow.hash, workflow);
    return workflow;
  }

  async function read(hash: string): Promise<Workflow> {
    const bytes = await store.value(hash);
    const stored: unknown = bytes && JSON.parse(new TextDecoder().decode(bytes));
    if (!isDefinition(stored)) throw new RegraftError("unknown_workflow", `no workflow has the hash "${hash}"`);
    return remember(compileDefinition(stored, unlimited));
  }

  return {
    async get(hash) {
      const known = cached(hash) ?? reading.get(hash);
      if (known) return known;
      const pending = read(hash).finally(() => reading.delete(hash));
      reading.set(hash, pending);
      return pending;
    },
    async keep(workflow) {
      const known = cached(workflow.hash);
      if (known) return known;
      await store.putValue({ hash: workflow.hash, bytes: Buffer.from(JSON.stringify(workflow.definition)) });
      return remember(workflow);
    },
  };
}

/** Bundles and runs' large values are stored by hash too. */
function isDefinition(value: unknown): value is Definition {
  return typeof value === "object" && value !== null && "id" in value && "shape" in value && "document" in value;
}

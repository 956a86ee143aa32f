import type { Catalog } from "../catalog/catalog.ts";
import { compileCall, compileOperations, compileRules, overlayStep } from "../definition/index.ts";
import type { Library } from "../kernel/state/run.ts";
import type { Workflow } from "../model/workflow.ts";

/** Gives the fold, which cannot wait, the definitions that it is about to meet. */
export interface Definitions {
  readonly library: Library;
  /** Keeps a workflow at hand until the next `forget`. */
  hold(workflow: Workflow): Workflow;
  fetch(hashes: Iterable<string>): Promise<void>;
  /** Runs keep their own definitions, so between turns of the event loop none need be at hand. */
  forget(): void;
}

export function createDefinitions(catalog: Catalog): Definitions {
  const atHand = new Map<string, Workflow>();
  const hold = (workflow: Workflow): Workflow => {
    atHand.set(workflow.hash, workflow);
    return workflow;
  };
  return {
    library: {
      workflow(hash) {
        const workflow = atHand.get(hash);
        if (!workflow) throw new Error(`the definition ${hash} has not been fetched`);
        return workflow;
      },
      operations: compileOperations,
      overlay: overlayStep,
      call: compileCall,
      rules: compileRules,
    },
    hold,
    async fetch(hashes) {
      (await Promise.all([...hashes].map((hash) => catalog.definition(hash)))).forEach(hold);
    },
    forget: () => atHand.clear(),
  };
}

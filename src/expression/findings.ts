import type { References, StepMap } from "../model/template.ts";

/** A fault in a template or an expression. */
export interface TemplateFault {
  /** Where the string is, inside the compiled value. */
  readonly path: (string | number)[];
  readonly message: string;
  readonly hint: string;
}

export type Report = (fault: TemplateFault) => void;

/** What compiling learns about a source. */
export interface Findings {
  readonly steps: { readonly map: StepMap; readonly id: string }[];
  readonly secrets: string[];
  fault(message: string, hint: string): void;
}

export const noReferences: References = { steps: [], results: [], secrets: [] };

export function referencesOf({ steps, secrets }: Findings): References {
  if (steps.length + secrets.length === 0) return noReferences;
  const idsOf = (reads: Findings["steps"]): string[] => [...new Set(reads.map(({ id }) => id))];
  const ids = idsOf(steps);
  const results = steps.filter(({ map }) => map !== "approvals");
  return {
    steps: ids,
    results: results.length === steps.length ? ids : idsOf(results),
    secrets: [...new Set(secrets)],
  };
}

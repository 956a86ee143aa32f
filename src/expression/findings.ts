import type { References } from "../model/template.ts";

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
  readonly steps: string[];
  readonly secrets: string[];
  fault(message: string, hint: string): void;
}

export const noReferences: References = { steps: [], secrets: [] };

export function referencesOf({ steps, secrets }: Findings): References {
  if (steps.length + secrets.length === 0) return noReferences;
  return { steps: [...new Set(steps)], secrets: [...new Set(secrets)] };
}

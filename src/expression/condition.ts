import { kindOf } from "../model/json.ts";
import type { Expression } from "../model/template.ts";
import { compileCel } from "./cel/compile.ts";
import { type Findings, referencesOf, type Report } from "./findings.ts";
import { createFrame, explain, Failure } from "./frame.ts";

/** Reports every fault and never throws. An expression with a fault is not fit to test. */
export function compileExpression(source: string, report: Report): Expression {
  const findings: Findings = { steps: [], secrets: [], fault: (message, hint) => report({ path: [], message, hint }) };
  const text = source.trim();
  const { render } = compileCel(text, "condition", findings);
  const references = referencesOf(findings);
  return {
    source,
    references,
    test(bindings) {
      try {
        const result = render(createFrame(bindings));
        if (result === null || typeof result === "boolean") return result === true;
        throw new Failure(
          `a condition must be true or false, but this is ${kindOf(result)}; compare it with something`,
        );
      } catch (error) {
        throw explain(error, text, references.secrets.length > 0);
      }
    },
  };
}

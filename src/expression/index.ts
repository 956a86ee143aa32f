export { compileExpression } from "./condition.ts";
export type { TemplateFault } from "./findings.ts";
export { secretsOnly, triggerOnly } from "./outside-runs.ts";
export { compileTemplate, literalTemplate } from "./template.ts";
export { secretPlaceholder } from "./text.ts";

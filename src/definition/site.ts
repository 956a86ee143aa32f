import { compileExpression, compileTemplate, literalTemplate } from "../expression/index.ts";
import { messageOf } from "../model/errors.ts";
import type { Json } from "../model/json.ts";
import { compileSchema } from "../model/schema.ts";
import type { Expression, Schema, Template } from "../model/template.ts";
import type { Path, Report } from "./findings.ts";

/** One template's or condition's reading of a step. */
export interface Use {
  readonly step: string;
  readonly path: Path;
}

/** Where a step, or a workflow's own fields, are being compiled. */
export interface Site {
  /** The paths given to the functions below start here. */
  readonly path: Path;
  readonly report: Report;
  /** Collects every reading of another step. */
  readonly uses: Use[];
  /** The id of the step being compiled. */
  readonly self?: string;
  /** Nothing is a template. */
  readonly literal?: boolean;
  /** Compiled schemas by their text, since each takes milliseconds and generated steps repeat them. */
  readonly schemas?: Map<string, Schema>;
}

export function within(site: Site, ...path: Path): Site {
  return { ...site, path: [...site.path, ...path] };
}

export function complain(site: Site, path: Path, message: string, hint: string): void {
  site.report({ path: [...site.path, ...path], message, hint });
}

export function templateAt(site: Site, field: string, source: Json | undefined): Template | undefined {
  if (source === undefined) return undefined;
  if (site.literal) return literalTemplate(source);
  const template = compileTemplate(source, ({ path, message, hint }) =>
    complain(site, [field, ...path], message, hint),
  );
  noteReferences(site, field, template);
  return template;
}

export function expressionAt(site: Site, field: string, source: string | undefined): Expression | undefined {
  if (source === undefined) return undefined;
  const expression = compileExpression(source, ({ message, hint }) => complain(site, [field], message, hint));
  noteReferences(site, field, expression);
  return expression;
}

export function schemaAt(site: Site, field: string, source: Json | undefined): Schema | undefined {
  if (source === undefined) return undefined;
  const text = JSON.stringify(source);
  try {
    const schema = site.schemas?.get(text) ?? compileSchema(source);
    site.schemas?.set(text, schema);
    return schema;
  } catch (error) {
    complain(site, [field], `${field}: ${messageOf(error)}`, "write it as JSON Schema, such as { type: object }");
    return undefined;
  }
}

function noteReferences(site: Site, field: string, { references }: Template | Expression): void {
  const [secret] = references.secrets;
  if (secret !== undefined && field !== "input" && field !== "config") {
    const hint = "use a secret only in a step's input or config, where it is never stored";
    complain(site, [field], `${field} reads secrets.${secret}`, hint);
  }
  for (const step of references.steps) {
    if (step !== site.self) site.uses.push({ step, path: [...site.path, field] });
    else if (references.results.includes(step)) {
      const hint = 'a step can read only its own approvals; in a loop, "previous" is its latest output';
      complain(site, [field], `${field} reads the step's own result`, hint);
    }
  }
}

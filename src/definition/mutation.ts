import { refuseFile } from "../model/errors.ts";
import type { Json } from "../model/json.ts";
import type { Operation, Step } from "../model/workflow.ts";
import { isError, allProblems, toProblems, type Finding, type Path, type Report } from "./findings.ts";
import { compileStep } from "./overlay.ts";
import { entriesOf } from "./shape/collections.ts";
import { mutationFile, operations, type OperationSpec } from "./shape/files.ts";
import type { StepSpec } from "./shape/step.ts";
import { expressionAt, within, type Site } from "./site.ts";
import { openSource, type FileLimits, type Source } from "./text/document.ts";

export interface Mutation {
  /** For `compileOperations`. */
  readonly operations: Json;
  readonly expectedVersion?: number;
  readonly scope?: string;
}

/** Reads a mutation file, or a bare list of operations. Throws `invalid_mutation` with every problem. */
export function readMutation(source: Source, limits: FileLimits): Mutation {
  const opened = openSource(source, limits);
  const { document, spellingOf } = opened;
  if (document === undefined) throw refuseFile("invalid_mutation", opened.problems);
  const findings: Finding[] = [];
  const report = (finding: Finding): void => void findings.push(finding);
  const at = { path: [], report, spellingOf };
  const bare = Array.isArray(document);
  const spec = (bare ? { operations: operations.read(document, at) } : mutationFile.read(document, at)) ?? {};
  buildOperations(spec.operations, bare ? [] : ["operations"], report);
  const problems = allProblems(opened.problems, findings, opened);
  if (problems.length > 0) throw refuseFile("invalid_mutation", problems);
  return {
    operations: spec.operations ?? [],
    ...(spec.expected_version ? { expectedVersion: spec.expected_version } : {}),
    ...(spec.scope ? { scope: spec.scope } : {}),
  };
}

/** Throws `invalid_mutation`. Whether the steps that they name exist is for the live graph to say. */
export function compileOperations(source: Json): Operation[] {
  const findings: Finding[] = [];
  const report = (finding: Finding): void => void findings.push(finding);
  const built = buildOperations(operations.read(source, { path: ["operations"], report }), ["operations"], report);
  if (findings.some(isError)) throw refuseFile("invalid_mutation", toProblems(findings, { file: "" }));
  return built;
}

function buildOperations(specs: (OperationSpec | null)[] | undefined, path: Path, report: Report): Operation[] {
  const site: Site = { path, report, uses: [], schemas: new Map() };
  return entriesOf(specs).flatMap(([spec, index]) => buildOperation(spec, within(site, ...index)) ?? []);
}

function buildOperation(spec: OperationSpec, site: Site): Operation | undefined {
  const stepAt = (fields: StepSpec, ...path: Path): Step =>
    compileStep(fields, { ...within(site, ...path), self: fields.id });
  if (spec.add_node) return { kind: "add_node", step: stepAt(spec.add_node, "add_node") };
  if (spec.remove_node) {
    const { id = "" } = typeof spec.remove_node === "string" ? { id: spec.remove_node } : spec.remove_node;
    return { kind: "remove_node", id };
  }
  if (spec.replace_node) {
    const { id = "", with: fields } = spec.replace_node;
    return { kind: "replace_node", id, step: stepAt({ id, ...fields }, "replace_node", "with") };
  }
  if (spec.add_edge) {
    const { from = "", to = "", when } = spec.add_edge;
    const condition = when ? { when: expressionAt(within(site, "add_edge"), "when", when) } : {};
    return { kind: "add_edge", to, dependency: { step: from, ...condition } };
  }
  return spec.remove_edge && { kind: "remove_edge", from: spec.remove_edge.from ?? "", to: spec.remove_edge.to ?? "" };
}

import type { Json } from "../model/json.ts";
import type { Schema } from "../model/template.ts";
import type { Definition } from "../model/workflow.ts";
import type { Path, Report } from "./findings.ts";
import { placeNodes } from "./nodes/steps.ts";
import { compileStep } from "./overlay.ts";
import { entriesOf } from "./shape/collections.ts";
import { graphDocument, nodesFile, scriptDocument, stepsFile, type WorkflowSpec } from "./shape/files.ts";
import type { Cursor } from "./shape/shape.ts";
import type { StepSpec } from "./shape/step.ts";
import type { Use } from "./site.ts";
import { buildStep } from "./step.ts";
import type { PlacedStep, Structure } from "./structure.ts";

/** What sets one shape of definition apart from the others. */
export interface Body {
  /** The whole document, as read. */
  readonly spec: WorkflowSpec;
  readonly defaults: WorkflowSpec;
  readonly steps: readonly PlacedStep[];
  readonly edgeHint: Structure["edgeHint"];
}

const addDependency = (from: string): string => `add "${from}" to its depends_on`;
const addEdge = (from: string, to: string): string => `add an edge from "${from}" to "${to}"`;

export function readBody(shape: Definition["shape"], id: string, document: Json, at: Cursor): Body {
  const { report } = at;
  if (shape === "steps") {
    const spec = stepsFile.read(document, at) ?? {};
    return { spec, defaults: {}, steps: placeSteps(spec.steps, report), edgeHint: addDependency };
  }
  if (shape === "graph") {
    const spec = graphDocument.read(document, at) ?? {};
    return { spec, defaults: { max_parallel: 1 }, steps: placeSteps(spec.steps, report), edgeHint: addEdge };
  }
  if (shape === "nodes") {
    const spec = nodesFile.read(document, at) ?? {};
    const defaults = { scheduler: "priority", on_failure: "continue" } as const;
    return { spec, defaults, steps: placeNodes(spec, report), edgeHint: addEdge };
  }
  const main = buildStep({ id: "main", timeout: "none" }, { path: [], report, uses: [] });
  return {
    spec: scriptDocument.read(document, at) ?? {},
    defaults: { max_parallel: 16, output: "{{.main}}" },
    steps: [{ step: { ...main, target: { kind: "script", name: id } }, path: [], uses: [], edgePath: () => [] }],
    edgeHint: addEdge,
  };
}

function placeSteps(specs: (StepSpec | null)[] | undefined, report: Report): PlacedStep[] {
  const schemas = new Map<string, Schema>();
  return entriesOf(specs).map(([spec, [index = 0]]) => {
    const path = ["steps", index];
    const uses: Use[] = [];
    let edgePaths: Map<string | undefined, Path> | undefined;
    return {
      step: compileStep(spec, { path, report, uses, self: spec.id, schemas }),
      path,
      uses,
      edgePath: (id) => [...path, ...((edgePaths ??= edgePathsOf(spec)).get(id) ?? [])],
    };
  });
}

function edgePathsOf(spec: StepSpec): Map<string | undefined, Path> {
  const paths = new Map<string | undefined, Path>();
  for (const [id, at] of entriesOf(spec.items_from)) paths.set(id, ["items_from", ...at]);
  for (const [entry, at] of entriesOf(spec.depends_on)) {
    paths.set(typeof entry === "string" ? entry : entry.step, ["depends_on", ...at]);
  }
  return paths;
}

import path from "node:path";
import { refuseFile, type Problem } from "../model/errors.ts";
import { hashOf } from "../model/hash.ts";
import { isObject, type JsonObject } from "../model/json.ts";
import type { Definition, Workflow } from "../model/workflow.ts";
import { readBody } from "./bodies.ts";
import { allProblems, fileProblem, isError, toProblems, type Finding } from "./findings.ts";
import { buildLimit, finiteTimeout } from "./policies.ts";
import type { WorkflowSpec } from "./shape/files.ts";
import type { Cursor } from "./shape/shape.ts";
import { schemaAt, templateAt, type Site } from "./site.ts";
import { checkStructure } from "./structure.ts";
import { openSource, type FileLimits, type Source } from "./text/document.ts";
import { tooManySteps } from "./text/parsed.ts";
import { buildTriggers } from "./triggers.ts";

export interface WorkflowReading {
  /** Absent if any problem is more than a warning. */
  readonly workflow?: Workflow;
  readonly problems: Problem[];
}

/** Reads a workflow file of either shape, and gives every problem that it has. */
export function readWorkflow(source: Source, limits: FileLimits): WorkflowReading {
  const opened = openSource(source, limits);
  const { file, document, spellingOf } = opened;
  if (document === undefined) return { problems: opened.problems };
  if (!isObject(document)) {
    const message = document === null ? "the file is empty" : "a workflow must be a map of keys and values";
    const hint = 'give it a list of steps under "steps:"';
    return { problems: allProblems(opened.problems, [{ path: [], message, hint }], opened) };
  }
  const findings: Finding[] = [];
  const shape = !("steps" in document) && ("nodes" in document || "edges" in document) ? "nodes" : "steps";
  const at: Cursor = { path: [], report: (finding) => void findings.push(finding), spellingOf };
  const compiled = compile({ id: "", shape, document }, limits, at);
  const id = compiled?.spec.id ?? path.parse(file).name;
  const problems = allProblems(opened.problems, findings, opened);
  if (id === "" && !("id" in document)) problems.push(fileProblem(file, "the workflow has no id", 'add an "id" key'));
  if (!compiled || problems.some(isError)) return { problems };
  return { workflow: compiled.finish({ id, shape, document: compiled.spec }), problems };
}

/** Compiles a stored definition, or one made from a script or a graph. Throws `invalid_workflow`. */
export function compileDefinition(definition: Definition, limits: FileLimits): Workflow {
  const findings: Finding[] = [];
  const compiled = compile(definition, limits, { path: [], report: (finding) => void findings.push(finding) });
  if (compiled && !findings.some(isError)) return compiled.finish(definition);
  throw refuseFile("invalid_workflow", toProblems(findings, { file: definition.id, document: definition.document }));
}

interface Compiled {
  /** The document as it is stored: numeric ids are text, and `x-` keys are gone. */
  readonly spec: WorkflowSpec;
  finish(definition: Definition): Workflow;
}

function compile({ id, shape, document }: Definition, limits: FileLimits, at: Cursor): Compiled | undefined {
  if (!withinStepLimit(document, limits, at)) return undefined;
  const { spec, defaults, steps, edgeHint } = readBody(shape, id, document, at);
  const fields = { ...defaults, ...spec };
  const site: Site = { path: [], report: at.report, uses: [] };
  const limit = buildLimit(fields.limit, site);
  for (const use of site.uses.splice(0)) {
    const message = `the workflow's limit uses "${use.step}", but it applies before any step runs`;
    at.report({ path: use.path, message, hint: "make the key from input or vars" });
  }
  const triggers = buildTriggers(fields.triggers, at.report);
  const output = templateAt(site, "output", fields.output);
  const inputSchema = schemaAt(site, "input_schema", fields.input_schema);
  checkStructure({ steps, outputUses: site.uses, edgeHint }, at.report);
  return {
    spec,
    finish: (definition) => ({
      id: definition.id,
      hash: hashOf(JSON.stringify(definition)),
      definition,
      name: fields.name ?? definition.id,
      version: fields.version ?? "",
      description: fields.description ?? "",
      variables: fields.variables ?? {},
      inputSchema,
      maxParallel: fields.max_parallel ?? 10,
      scheduler: fields.scheduler ?? "fifo",
      onFailure: fields.on_failure ?? "cancel",
      applyMode: fields.apply_mode ?? "immediate",
      timeout: finiteTimeout(fields.timeout),
      budget: fields.budget,
      limit,
      triggers,
      output,
      steps: steps.map(({ step }) => (fields.memory ? { ...step, remembers: true } : step)),
    }),
  };
}

function withinStepLimit(document: JsonObject, { fileSteps }: FileLimits, at: Cursor): boolean {
  const steps = document["steps"] ?? document["nodes"];
  if (!Array.isArray(steps) || steps.length <= fileSteps) return true;
  // The path is left empty, since finding a line would cost more than the refusal.
  at.report({ path: [], ...tooManySteps(fileSteps) });
  return false;
}

import type { CallSpec } from "../model/calls.ts";
import { refuseFile } from "../model/errors.ts";
import type { Gate, Step } from "../model/workflow.ts";
import { isError, toProblems, type Finding } from "./findings.ts";
import { buildGate } from "./gate.ts";
import { compileStep } from "./overlay.ts";
import { toId } from "./shape/scalars.ts";
import { callOptions, type StepSpec } from "./shape/step.ts";
import type { Site } from "./site.ts";

const longestId = 40;

/** The step for a durable function's call. It has no `input`, and nothing in it is rendered. Throws `invalid_call`. */
export function compileCall({ kind, name, label, options }: CallSpec): Step {
  const title = label ?? name;
  const id = toId(title.slice(0, longestId)) || kind;
  const findings: Finding[] = [];
  const report = (finding: Finding): void => void findings.push(finding);
  const site: Site = { path: ["options"], report, uses: [], self: id, literal: true };

  const spec: StepSpec = { id, name: title, ...(options && callOptions.read(options, { path: ["options"], report })) };
  if (kind === "tool" || kind === "workflow") spec[kind] = name;
  else if (kind === "agent") spec.agent_type = name;
  const step = compileStep(spec, site);
  if (findings.some(isError)) throw refuseFile("invalid_call", toProblems(findings, { file: "" }));

  if (step.target.kind === kind) return step;
  return { ...step, target: { kind, name }, gates: kind === "question" ? [questionGate(step, site)] : step.gates };
}

/** An `interrupt` option says who answers a question, and by when. */
function questionGate({ gates }: Step, site: Site): Gate {
  const open = buildGate({ message: "" }, undefined, site);
  return { ...(gates[0] ?? open), message: open.message, choices: [] };
}

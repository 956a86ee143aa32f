import { literalTemplate } from "../expression/index.ts";
import { refuseFile } from "../model/errors.ts";
import type { Json } from "../model/json.ts";
import type { ApprovalRule } from "../model/workflow.ts";
import { type Finding, toProblems } from "./findings.ts";
import { entriesOf } from "./shape/collections.ts";
import { approve, type RulesSpec } from "./shape/step.ts";
import { expressionAt, type Site, type Use, within } from "./site.ts";
import { gateOf } from "./step.ts";

/** Compiles an agent's `approve`, which `site` leads to. Its templates and conditions are about a call, not the step. */
export function buildRules(specs: RulesSpec | undefined, outer: Site): ApprovalRule[] {
  const uses: Use[] = [];
  const rules = entriesOf(specs).map(([spec, path]): ApprovalRule => {
    const site = { ...within(outer, ...path), uses, self: "" };
    const gate = gateOf(spec, site);
    return {
      tool: spec.tool ?? "",
      when: expressionAt(site, "when", spec.when),
      gate: spec.message === undefined ? { ...gate, message: literalTemplate("") } : gate,
      source: spec,
      literal: outer.literal ?? false,
    };
  });
  for (const { step, path } of uses) {
    const hint = 'a rule reads the arguments of the call as "input", and can read vars, item and run';
    outer.report({ path, message: `an approve rule reads the step "${step}"`, hint });
  }
  return rules;
}

export function readRules(source: Json, site: Site): ApprovalRule[] {
  return buildRules(approve.read(source, { path: [...site.path], report: site.report }), site);
}

/** For rules that a journal or a profile holds. Throws `invalid_input`. */
export function compileRules(source: Json, literal: boolean): ApprovalRule[] {
  const findings: Finding[] = [];
  const report = (finding: Finding): void => void findings.push(finding);
  const rules = readRules(source, { path: ["approve"], report, uses: [], literal });
  if (findings.length > 0) throw refuseFile("invalid_input", toProblems(findings, { file: "" }));
  return rules;
}

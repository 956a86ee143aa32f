import { refuseFile } from "../model/errors.ts";
import { isObject, type JsonObject } from "../model/json.ts";
import { referencesOf } from "../model/references.ts";
import type { Step } from "../model/workflow.ts";
import { isError, toProblems, type Finding, type Path } from "./findings.ts";
import { entriesOf } from "./shape/collections.ts";
import { overlay, targetKeys, type StepSpec } from "./shape/step.ts";
import { complain, within, type Site } from "./site.ts";
import { buildStep, distinct } from "./step.ts";

/** Compiles a step, and proves its declared replacements by laying each over the step. */
export function compileStep(spec: StepSpec, site: Site): Step {
  return withReplacementChecked(buildStep(spec, site), spec, site);
}

/**
 * The step with `fields` laid over its own. Its id, dependencies and gates carry over whatever `fields` says, so a
 * recovery handler may hand back the failed step's fields with changes. Throws `invalid_mutation`.
 */
export function overlayStep(step: Step, fields: JsonObject): Step {
  const findings: Finding[] = [];
  const { id: _id, depends_on: _dependsOn, interrupt: _interrupt, func: _func, ...changes } = fields;
  const report = (finding: Finding): void => void findings.push(finding);
  const result = layOver(step, changes, {
    path: ["replacement"],
    report,
    uses: [],
    self: step.id,
    literal: step.literal,
  });
  if (findings.some(isError)) throw refuseFile("invalid_mutation", toProblems(findings, { file: "" }));
  return result;
}

function withReplacementChecked(step: Step, spec: StepSpec, site: Site): Step {
  if (!spec.recovery_policy) return step;
  const { replacement, replacements } = spec.recovery_policy;
  const readBy = (fields: JsonObject | undefined, ...path: Path): readonly string[] =>
    fields ? layOver(step, fields, within(site, "recovery_policy", ...path)).references : [];
  const listed = entriesOf(replacements).flatMap(([each, at]) => readBy(each.with, "replacements", ...at, "with"));
  const references = [...readBy(replacement, "replacement"), ...listed];
  return { ...step, references: distinct([...step.references, ...references]) };
}

function layOver(step: Step, fields: JsonObject, site: Site): Step {
  const spec = overlay.read(fields, { path: [...site.path], report: site.report }) ?? {};
  const { config } = step.source;
  const retargeted = targetKeys.some((key) => key in spec);
  // Whether `approve` is a list of rules depends on the target.
  if (isObject(config) && (spec.config || (retargeted && "approve" in config)))
    spec.config = { ...config, ...spec.config };
  const fresh = buildStep(spec, site, retargeted ? undefined : ["agent", "any"].includes(step.target.kind));
  const relisted = "for_each" in spec || "items_from" in spec;
  const dropped: string[] = [
    ...(retargeted ? [...targetKeys, "func"] : []),
    ...(relisted ? ["for_each", "items_from"] : []),
  ];
  const from = (key: keyof StepSpec): Step => (key in spec ? fresh : step);

  const stranger = fresh.itemsFrom?.find((id) => !step.dependsOn.some((edge) => edge.step === id));
  if (stranger !== undefined) {
    const message = `items_from names "${stranger}", which the replaced step does not depend on`;
    complain(site, ["items_from"], message, "add it to that step's depends_on");
  }
  const result: Step = {
    ...step,
    name: from("name").name,
    target: (retargeted ? fresh : step).target,
    runIf: from("run_if").runIf,
    when: from("when").when,
    input: from("input").input,
    config: from("config").config,
    approve: from("config").approve,
    outputSchema: from("output_schema").outputSchema,
    timeout: from("timeout").timeout,
    startTimeout: from("start_timeout").startTimeout,
    retry: from("retry_policy").retry,
    recovery: from("recovery_policy").recovery,
    remembers: step.remembers || fresh.remembers,
    disabled: from("disabled").disabled,
    continueOnError: from("continue_on_error").continueOnError,
    atMostOnce: from("at_most_once").atMostOnce,
    priority: from("priority").priority,
    estimate: from("estimate").estimate,
    forEach: (relisted ? fresh : step).forEach,
    itemsFrom: (relisted ? fresh : step).itemsFrom,
    repeat: from("repeat").repeat,
    budget: from("budget").budget,
    limit: from("limit").limit,
    source: { ...Object.fromEntries(Object.entries(step.source).filter(([key]) => !dropped.includes(key))), ...spec },
  };
  return withReplacementChecked({ ...result, references: referencesOf(result) }, spec, site);
}

import { formatDuration } from "../../model/duration.ts";
import { isObject } from "../../model/json.ts";
import { closest } from "../../model/suggest.ts";
import type { Step } from "../../model/workflow.ts";
import type { Path, Report } from "../findings.ts";
import { entriesOf } from "../shape/collections.ts";
import { settingFields, type NodesSpec } from "../shape/files.ts";
import type { StepSpec } from "../shape/step.ts";
import type { Site, Use } from "../site.ts";
import { buildStep } from "../step.ts";
import type { PlacedStep } from "../structure.ts";
import { createSuggester } from "../suggester.ts";
import { checkCondition, chooseBranch } from "./condition.ts";
import { toTemplates, type NodeNames } from "./references.ts";
import { wireNodes, type FileNode } from "./wiring.ts";

/** The steps of a node-and-edge file. Each node is restated as step fields, and compiled as any step is. */
export function placeNodes(spec: NodesSpec, report: Report): PlacedStep[] {
  const nodes = wireNodes(spec, report);
  // Dropped nodes count too, so that a reference to one is refused instead of passing as text.
  const ids = new Map(entriesOf(spec.nodes).map(([node]) => [node.id ?? "", node]));
  const suggest = createSuggester(ids);
  const names: NodeNames = {
    has: (id) => ids.has(id),
    unknown(name, path) {
      const hint = suggest(name);
      if (hint) report({ path, message: `"$${name}" names no node, so it stays as text`, hint, warning: true });
    },
  };
  return nodes.map((node, place) => {
    const path = ["nodes", node.index];
    checkInputs(node, path, report);
    checkSettings(node, path, report);
    const uses: Use[] = [];
    const site: Site = {
      path,
      report: (finding) => report({ ...finding, path: inNodeTerms(finding.path) }),
      uses,
      self: node.id,
    };
    const built = buildStep(toFields(node, nodes.length - place, names), site, true);
    return {
      step: withNodeBehaviour(built, node),
      path,
      uses: uses.map((use) => ({ ...use, path: inNodeTerms(use.path) })),
      edgePath: (id) => ["edges", node.sources.get(id)?.index ?? 0],
    };
  });
}

function inNodeTerms(path: Path): Path {
  return path.with(2, path[2] === "config" ? "settings" : "inputs");
}

function checkInputs({ type, spec: { inputs } }: FileNode, path: Path, report: Report): void {
  if (type === "condition") checkCondition(inputs ?? {}, { path: [...path, "inputs"], report });
  if (type === "starter" && inputs !== undefined && !(isObject(inputs) && Object.keys(inputs).length === 0)) {
    const message = "a starter passes on the run's input, so its inputs are not used";
    report({ path: [...path, "inputs"], message, hint: "remove them, or use an echo node", warning: true });
  }
}

/** Any key is allowed, so a misspelt setting would otherwise do nothing, in silence. */
function checkSettings({ spec }: FileNode, path: Path, report: Report): void {
  for (const key of Object.keys(spec.settings ?? {})) {
    const near = closest(key, Object.keys(settingFields));
    if (near === undefined || near === key) continue;
    const message = `the setting "${key}" is only passed on as config`;
    report({ path: [...path, "settings", key], onKey: true, message, hint: `did you mean "${near}"?`, warning: true });
  }
}

function toFields({ id, type, spec, index, sources }: FileNode, priority: number, names: NodeNames): StepSpec {
  const { maxRetries, retryDelay = 0, timeout, continueOnError, disabled, ...config } = spec.settings ?? {};
  const fields: StepSpec = { id, tool: type, items_from: [...sources.keys()], priority };
  if (spec.name !== undefined) fields.name = spec.name;
  if (spec.metadata) fields.metadata = spec.metadata;
  if (spec.inputs !== undefined && type !== "starter") {
    fields.input = toTemplates(spec.inputs, names, ["nodes", index, "inputs"]);
  }
  if (Object.keys(config).length > 0) fields.config = config;
  if (timeout !== undefined) fields.timeout = timeout === 0 ? "none" : formatDuration(Math.ceil(timeout));
  if (continueOnError) fields.continue_on_error = true;
  if (disabled) fields.disabled = true;
  if (maxRetries !== undefined) {
    const delay = formatDuration(retryDelay);
    fields.retry_policy = {
      max_attempts: maxRetries + 1,
      initial_delay: delay,
      max_delay: delay,
      backoff_multiplier: 1,
    };
  }
  return fields;
}

/** What step fields cannot say. */
function withNodeBehaviour(step: Step, { type, sources }: FileNode): Step {
  return {
    ...step,
    target: { kind: type === "starter" || type === "condition" ? "pass" : "any", name: type },
    dependsOn: [...sources].map(([id, { branch }]) => (branch === undefined ? { step: id } : { step: id, branch })),
    retry: step.retry && { ...step.retry, jitter: false },
    flatten: true,
    branch: type === "condition" ? chooseBranch : undefined,
  };
}

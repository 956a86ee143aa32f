import { StepStatus } from "../../gen/regraft/v1/common_pb.ts";
import type { GraphEdge, GraphNode } from "../../gen/regraft/v1/graph_pb.ts";
import { oneLine, table } from "./text.ts";
import { stepState, word } from "./words.ts";

/** The kinds of the node-and-edge shape are not words that its authors write. */
const calls = ({ kind, target }: GraphNode): string =>
  kind === "any" || kind === "pass" ? target : `${kind} ${target}`.trim();
const edgeText = ({ step, when }: GraphEdge): string => (when ? `${step} (if ${when})` : step);

/** Each node's stage: 1 with no dependencies, and otherwise one more than its latest dependency's. */
function stagesOf(nodes: readonly GraphNode[]): Map<string, number> {
  const dependents = new Map<string, GraphNode[]>(nodes.map(({ id }) => [id, []]));
  const missing = new Map<string, number>();
  for (const node of nodes) {
    const edges = node.dependsOn.filter(({ step }) => dependents.has(step));
    missing.set(node.id, edges.length);
    for (const { step } of edges) dependents.get(step)?.push(node);
  }
  const stages = new Map(nodes.filter(({ id }) => missing.get(id) === 0).map(({ id }) => [id, 1]));
  // Breadth first, so the dependency that is visited last is in the latest stage.
  for (const [id, stage] of stages) {
    for (const next of dependents.get(id) ?? []) {
      const left = (missing.get(next.id) ?? 0) - 1;
      missing.set(next.id, left);
      if (left === 0) stages.set(next.id, stage + 1);
    }
  }
  return stages;
}

/** A row for each node, after the nodes that it depends on. */
export function graphText(nodes: readonly GraphNode[]): string {
  const stages = stagesOf(nodes);
  const stage = ({ id }: GraphNode): number => stages.get(id) ?? 0;
  const ofRun = nodes.some(({ status }) => status !== StepStatus.UNSPECIFIED);
  const rows = nodes
    .toSorted((a, b) => stage(a) - stage(b))
    .map((node) => {
      const after = node.dependsOn.length > 0 && `← ${node.dependsOn.map(edgeText).join(", ")}`;
      const notes = [after, node.when && `[when ${node.when}]`, node.gated && "[approval]"].filter(Boolean).join("  ");
      return [String(stage(node)), node.id, ...(ofRun ? [stepState(node)] : []), calls(node), notes];
    });
  return table([["STAGE", "STEP", ...(ofRun ? ["STATUS"] : []), "CALLS", "AFTER"], ...rows]);
}

/** Every ASCII mark that Mermaid, Markdown or HTML could act on becomes a numeric entity. */
const label = (text: string): string =>
  oneLine(text).replace(/[^\w .,=\u0080-\uffff-]/g, (mark) => `#${mark.charCodeAt(0)};`);

const strokes = new Map([
  [StepStatus.COMPLETED, "#2da44e"],
  [StepStatus.FAILED, "#cf222e"],
  [StepStatus.RUNNING, "#0969da"],
  [StepStatus.WAITING, "#bf8700"],
]);

/** Nodes are numbered, because a step's id may be one of Mermaid's keywords, such as `end`. */
export function graphMermaid(nodes: readonly GraphNode[]): string {
  const names = new Map(nodes.map(({ id }, index) => [id, `n${index}`]));
  const boxes = nodes.map((node) => {
    const state = node.status !== StepStatus.UNSPECIFIED && stepState(node);
    const lines = [node.name || node.id, calls(node), node.when && `when ${node.when}`, state];
    const text = `"${lines.flatMap((line) => (line ? [label(line)] : [])).join("<br>")}"`;
    const style = strokes.has(node.status) ? `:::${word(StepStatus, node.status)}` : "";
    return `${names.get(node.id)}${node.gated ? `{{${text}}}` : `[${text}]`}${style}`;
  });
  const arrows = nodes.flatMap(({ id, dependsOn }) =>
    dependsOn
      .filter(({ step }) => names.has(step))
      .map(({ step, when }) => `${names.get(step)} -->${when && `|"${label(when)}"|`} ${names.get(id)}`),
  );
  const styles = [...strokes]
    .filter(([status]) => nodes.some((node) => node.status === status))
    .map(([status, color]) => `classDef ${word(StepStatus, status)} stroke:${color},stroke-width:2px`);
  return ["flowchart TD", ...boxes, ...arrows, ...styles].join("\n  ");
}

import { createVertex, link, type Vertex } from "../../graph/dag.ts";
import { quoted, type Report } from "../findings.ts";
import { entriesOf } from "../shape/collections.ts";
import type { NodeSpec, NodesSpec } from "../shape/files.ts";
import { createSuggester } from "../suggester.ts";

export interface FileNode {
  readonly id: string;
  readonly type: string;
  readonly spec: NodeSpec;
  readonly index: number;
  /** By source. An edge has no branch unless it leaves a condition, and then only if one branch alone comes here. */
  readonly sources: Map<string, { readonly index: number; readonly branch?: boolean }>;
}

type Place = Vertex<FileNode, null>;

/** The nodes that can run, each with its incoming edges, in the order that breaks ties. */
export function wireNodes(spec: NodesSpec, report: Report): FileNode[] {
  const places = new Map<string, Place>();
  for (const [node, [index = 0]] of entriesOf(spec.nodes)) {
    const { id, type } = node;
    if (id === undefined) continue;
    if (places.has(id))
      report({ path: ["nodes", index, "id"], message: "its id is used twice", hint: "give each its own id" });
    else places.set(id, createVertex({ id, type: type ?? id, spec: node, index, sources: new Map() }));
  }
  connect(spec, places, report);
  const rank = ({ type }: FileNode): number => (type === "starter" ? 0 : type === "condition" ? 1 : 2);
  return reachable(places, report).toSorted((a, b) => rank(a) - rank(b) || (a.id < b.id ? -1 : 1));
}

function connect(spec: NodesSpec, places: ReadonlyMap<string, Place>, report: Report): void {
  const suggest = createSuggester(places);
  for (const [edge, [index = 0]] of entriesOf(spec.edges ?? [])) {
    const complain = (key: string, message: string, hint: string): void =>
      report({ path: ["edges", index, key], message, hint });
    const [from, to] = (["source", "target"] as const).map((end) => {
      const id = edge[end];
      if (id === undefined) return undefined;
      if (!places.has(id)) {
        complain(end, `the edge's ${end} ${quoted(id)} is not a node`, suggest(id) ?? "name one of the nodes");
      }
      return places.get(id);
    });
    if (!from || !to) continue;
    const { id, type } = from.value;
    const written = edge.branch?.toLowerCase() ?? "";
    if (type === "condition" && written !== "true" && written !== "false") {
      complain("branch", `an edge out of the condition "${id}" needs a branch`, 'set branch to "true" or "false"');
    } else if (type !== "condition" && written !== "") {
      complain("branch", `the edge has a branch, but "${id}" is not a condition`, "remove the branch");
    }
    if (to.value.type === "starter") {
      complain("target", `an edge leads into the starter "${to.value.id}"`, "remove it; a starter comes first");
    }
    const branch = written === "" ? undefined : written === "true";
    const earlier = to.value.sources.get(id);
    to.value.sources.set(id, { index, branch: earlier && earlier.branch !== branch ? undefined : branch });
    link(from, to, null);
  }
}

function reachable(places: ReadonlyMap<string, Place>, report: Report): FileNode[] {
  const all = [...places.values()];
  const starters = all.filter((place) => place.value.type === "starter");
  const kept = new Set(starters.length > 0 ? starters : all);
  for (const place of kept) for (const { to } of place.outgoing) kept.add(to);
  for (const place of all) {
    if (kept.has(place)) continue;
    const { id, index } = place.value;
    for (const { to } of place.outgoing) to.value.sources.delete(id);
    const hint = "add an edge that leads to it, or remove it";
    report({ path: ["nodes", index], message: "no starter leads to it, so it is dropped", hint, warning: true });
  }
  return [...kept].map((place) => place.value);
}

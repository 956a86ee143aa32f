import { falseClaims } from "../graph/ancestry.ts";
import { assignRanks, createVertex, link, type Vertex } from "../graph/dag.ts";
import type { Step } from "../model/workflow.ts";
import { quoted, type Path, type Report } from "./findings.ts";
import type { Use } from "./site.ts";
import { createSuggester } from "./suggester.ts";

/** A compiled step, with where its parts are in the file. */
export interface PlacedStep {
  readonly step: Step;
  readonly path: Path;
  readonly uses: readonly Use[];
  /** Where the file says that it depends on `id`. */
  edgePath(id: string): Path;
}

type Place = Vertex<PlacedStep, null>;

/** With a dot before it, each of these is taken for a step's id. */
const expressionNames: ReadonlySet<string> = new Set([
  "steps",
  "status",
  "errors",
  "approvals",
  "paired",
  "previous",
  "trigger",
  "interrupt",
]);

export interface Structure {
  readonly steps: readonly PlacedStep[];
  /** What the workflow's `output` reads. */
  readonly outputUses: readonly Use[];
  /** How to tell the user to add an edge, in the terms of their file. */
  readonly edgeHint: (from: string, to: string) => string;
}

/** Checks that ids are unique, dependencies exist, nothing is circular and each step reads only its ancestors. */
export function checkStructure({ steps, outputUses, edgeHint }: Structure, report: Report): void {
  const places = steps.map((step) => createVertex<PlacedStep, null>(step));
  const byId = new Map<string, Place>();
  for (const place of places) {
    const { step, path } = place.value;
    if (!byId.has(step.id)) byId.set(step.id, place);
    else if (step.id) report({ path: [...path, "id"], message: "its id is used twice", hint: "give each its own id" });
  }
  const suggest = createSuggester(byId);
  const reportUnknown = (path: Path, verb: string, id: string, hint: string): void =>
    report({ path, message: `${verb} ${quoted(id)}, which is not a step of this workflow`, hint });
  const dependencyHint = (id: string): string =>
    id.includes(",") ? `write several as a list: [${id}]` : (suggest(id) ?? "name one of this workflow's steps");
  const useHint = (id: string): string =>
    expressionNames.has(id)
      ? `write "${id}" with no dot before it, as in {{ ${id} }}`
      : (suggest(id) ?? `for a variable write {{.vars.${id}}}, and for a part of the input {{.input.${id}}}`);

  const claims: { ancestor: Place; vertex: Place; use: Use }[] = [];
  for (const vertex of places) {
    for (const { step: id } of vertex.value.step.dependsOn) {
      const from = byId.get(id);
      if (from) link(from, vertex, null);
      else reportUnknown(vertex.value.edgePath(id), "depends on", id, dependencyHint(id));
    }
    const { dependsOn } = vertex.value.step;
    const direct = dependsOn.length > 1 ? new Set(dependsOn.map((edge) => edge.step)) : undefined;
    for (const use of vertex.value.uses) {
      if (direct ? direct.has(use.step) : dependsOn[0]?.step === use.step) continue;
      const ancestor = byId.get(use.step);
      if (ancestor) claims.push({ ancestor, vertex, use });
      else reportUnknown(use.path, "uses", use.step, useHint(use.step));
    }
  }
  for (const { step, path } of outputUses) if (!byId.has(step)) reportUnknown(path, "output uses", step, useHint(step));

  const order = assignRanks(places);
  if (order.length < places.length) reportCycles(places, new Set(order), report);
  for (const { use, vertex } of falseClaims(order, claims)) {
    const message = `uses ${quoted(use.step)}, which is not one of its ancestors`;
    report({ path: use.path, message, hint: edgeHint(use.step, vertex.value.step.id) });
  }
}

/** Every place left out of the order has a dependency that was too, so walking back from it ends in a cycle. */
function reportCycles(places: readonly Place[], ordered: ReadonlySet<Place>, report: Report): void {
  const seen = new Set(ordered);
  for (const start of places) {
    const trail: Place[] = [];
    let at: Place | undefined = start;
    for (; at && !seen.has(at); at = at.incoming.find((edge) => !ordered.has(edge.from))?.from) {
      seen.add(at);
      trail.push(at);
    }
    if (!at || !trail.includes(at)) continue;
    const ids = [...trail.slice(trail.indexOf(at)), at].map((place) => place.value.step.id).toReversed();
    const shown = ids.length > 40 ? [...ids.slice(0, 20), `… ${ids.length - 30} more …`, ...ids.slice(-10)] : ids;
    report({
      path: at.value.edgePath(ids.at(-2) ?? ""),
      message: `the dependencies form a cycle: ${shown.join(" -> ")}`,
      hint: "remove one of these edges; to loop, use repeat",
    });
  }
}

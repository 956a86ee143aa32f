import type { ReadyStep } from "../../model/calls.ts";
import { RegraftError } from "../../model/errors.ts";
import { isObject, type Json, type JsonObject } from "../../model/json.ts";
import type { Definition } from "../../model/workflow.ts";
import { type GraphPlan, type PlanNode, planOf, reach } from "../../sdk/graph-plan.ts";
import { createState } from "./graph-state.ts";
import { readScript } from "./script-module.ts";

/** A script or a graph: what the engine stores of it, and the code that the engine asks for by name. */
export interface WorkflowModule {
  readonly definition: Omit<Definition, "code">;
  readonly script?: (input: Json, ctx: never) => unknown;
  func(name: string, state: JsonObject, ctx: object): Promise<{ output: unknown; writes: JsonObject }>;
  /** Those in `from` whose edge into `to` has a condition that is false. */
  deadEdges(to: string, from: readonly string[], state: JsonObject): Promise<string[]>;
  select(ready: readonly ReadyStep[]): Promise<unknown>;
}

/** Undefined if a module's default export is neither a script nor a graph. Throws `invalid_plugin` if it is a malformed one. */
export function asWorkflowModule(exported: unknown, fallbackId: string): WorkflowModule | undefined {
  if (isBuilder(exported)) {
    const plan = exported[planOf]();
    return { definition: { id: plan.id, shape: "graph", document: graphDocument(plan) }, ...graphCode(plan) };
  }
  if (!isObject(exported) || !("run" in exported)) return undefined;
  const script = readScript(exported, fallbackId);
  return { ...script, ...graphCode({ id: script.definition.id, nodes: new Map() }) };
}

function isBuilder(exported: unknown): exported is { [planOf](): GraphPlan } {
  return typeof exported === "object" && exported !== null && planOf in exported;
}

function graphDocument({ id, fields, nodes, starts }: GraphPlan): JsonObject {
  if (starts.size === 0) {
    const [first = "node"] = nodes.keys();
    throw new RegraftError("invalid_plugin", `graph "${id}" has no start; end it with .start("${first}")`);
  }
  const reached = reach(starts);
  const kept = new Set(Array.from(reached.keys(), (node) => node.id));
  const stepOf = (node: PlanNode): JsonObject => {
    const edges = [...node.incoming].filter(([from]) => kept.has(from));
    const dependencies = edges.map(([step, when]) => (when ? { step, predicate: true } : step));
    return { id: node.id, ...node.fields, ...(edges.length > 0 && { depends_on: dependencies }) };
  };
  return { id, ...fields, steps: [...nodes.values()].filter((node) => reached.has(node)).map(stepOf) };
}

function graphCode({
  id,
  nodes,
  select,
}: Pick<GraphPlan, "id" | "nodes" | "select">): Omit<WorkflowModule, "definition"> {
  const missing = (what: string): never => {
    throw new RegraftError("unknown_node", `workflow "${id}" has no ${what}`);
  };
  return {
    async func(name, given, ctx) {
      const run = nodes.get(name)?.run ?? missing(`function node "${name}"`);
      const writes = new Map<string, Json>();
      const output = await run(createState(given, writes), ctx);
      // The result goes under the node's id, where it would otherwise hide what the node wrote there.
      return { output: output === undefined ? writes.get(name) : output, writes: Object.fromEntries(writes) };
    },
    async deadEdges(to, from, given) {
      const { incoming } = nodes.get(to) ?? missing(`node "${to}"`);
      const state = createState(given);
      const dead = [];
      for (const source of from) {
        const when = incoming.get(source);
        if (when && !(await when(state))) dead.push(source);
      }
      return dead;
    },
    select: async (ready) => (select ?? missing("scheduler of its own"))(ready),
  };
}

import type { Source } from "../../catalog/catalog.ts";
import type { Mutation } from "../../engine/engine.ts";
import type { GraphService, MutateGraphRequest, Operation } from "../../gen/regraft/v1/graph_pb.ts";
import type { JsonObject } from "../../model/json.ts";
import type { Limits } from "../../model/limits.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import type { Handlers } from "../endpoint.ts";
import { finite, invalid, offsetToken, readOffset, readSource, required } from "../fields.ts";
import { numberOf, skipReasons, stepStatuses } from "../present/enums.ts";
import { charge, createRoom, fill, showText } from "../present/room.ts";

/** Reads a mutation file. Throws `invalid_mutation`. */
export type MutationReader = (source: Source, limits: Limits) => Mutation;

const pageNodes = 5000;

/** An operation as a mutation file spells it. */
function spell({ kind }: Operation, index: number): JsonObject {
  switch (kind.case) {
    case "addNode":
      return { add_node: kind.value };
    case "removeNode":
      return { remove_node: { id: kind.value.id } };
    case "replaceNode":
      return { replace_node: { id: kind.value.id, ...(kind.value.with && { with: kind.value.with }) } };
    case "addEdge":
    case "removeEdge": {
      const { from, to, when } = kind.value;
      return { [kind.case === "addEdge" ? "add_edge" : "remove_edge"]: { from, to, ...(when && { when }) } };
    }
    default:
      throw invalid(`operations[${index}] is empty: set add_node, remove_node, replace_node, add_edge or remove_edge`);
  }
}

export function graphHandlers(
  { engine, limits }: Runtime,
  readMutation: MutationReader,
): Handlers<typeof GraphService> {
  function mutationOf({ operations, expectedVersion, scope, source }: MutateGraphRequest): Mutation {
    if (source && operations.length > 0) throw invalid("give operations or source, not both");
    const mutation: Mutation = source
      ? readMutation(readSource(source), limits)
      : { operations: finite(operations.map(spell), "operations") };
    return { ...mutation, ...(expectedVersion > 0 && { expectedVersion }), ...(scope && { scope }) };
  }

  return {
    async getGraph({ runId, workflow, scope, pageToken }) {
      if ((runId === "") === (workflow === "")) throw invalid("give either run_id or workflow");
      const offset = readOffset(pageToken);
      const page = await engine.graph(runId ? { runId } : { workflow }, { path: scope, offset, limit: pageNodes });
      const room = createRoom();
      const nodes = fill(room, page.nodes, (node) => {
        charge(room, node.id + node.kind + node.target, 32);
        return {
          ...node,
          name: showText(room, node.name),
          status: numberOf(stepStatuses, node.status),
          skipReason: numberOf(skipReasons, node.skipReason),
          when: showText(room, node.when),
          dependsOn: node.dependsOn.map(({ step, when }) => ({
            step: charge(room, step),
            when: when && showText(room, when),
          })),
        };
      });
      return { version: page.version, nodes, nextPageToken: offsetToken(offset + nodes.length, page.total) };
    },

    mutateGraph: async (request, { actor }) =>
      engine.mutate(required(request.runId, "run_id"), mutationOf(request), actor),
  };
}

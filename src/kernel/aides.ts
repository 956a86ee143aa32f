import type { JsonObject } from "../model/json.ts";
import { refuseIfFull } from "./containers.ts";
import type { Duty } from "./state/aides.ts";
import type { Node } from "./state/node.ts";
import { emitAdded, type Turn } from "./turn.ts";
import { payload } from "./wire.ts";

/** Adds aides beside a node, all or none, each with its input. The node is looked at again when one of them ends. */
export function addAides(turn: Turn, subject: Node, inputs: Partial<Record<Duty, JsonObject>>): void {
  refuseIfFull(turn, Object.keys(inputs).length);
  for (const [duty, input] of Object.entries(inputs))
    emitAdded(turn, { case: "stepAdded", value: { parent: subject.number, duty, input: payload(input) } });
}

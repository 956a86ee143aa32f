import type { Fault } from "../../model/calls.ts";
import type { Node } from "./node.ts";

/** How a function learns that a gate turned a node away. */
export function rejectionOf(node: Node): Fault {
  const vote = node.approval?.last.votes.findLast(({ approved }) => !approved);
  const how = vote ? `was rejected by ${vote.by}${vote.feedback && `: ${vote.feedback}`}` : "was not answered in time";
  return { code: "rejected", message: `"${node.path}" ${how}`, permanent: true, stepId: node.path };
}

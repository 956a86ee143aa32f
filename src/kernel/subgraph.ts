import { RegraftError } from "../model/errors.ts";
import { fromText } from "../model/json.ts";
import { emitStarted } from "./attempts.ts";
import { render, usesSecrets } from "./inputs.ts";
import { mutate, tryOut } from "./mutation.ts";
import type { Node } from "./state/node.ts";
import { scopeAt } from "./state/run.ts";
import { blankWorkflow, Scope } from "./state/scope.ts";
import { emit, faultOf, type Turn } from "./turn.ts";
import { payload, scopeKinds } from "./wire.ts";

/** `ctx.graph.run`: an empty workflow inside the call, and a mutation that adds its steps. Throws their refusal. */
export function openSubgraph(turn: Turn, node: Node): void {
  if (usesSecrets(node))
    throw new RegraftError("invalid_call", 'ctx.graph.run takes no secretRef; write "{{.secrets.NAME}}" in a step');
  const { input, config } = render(turn, node, undefined);
  const operations = [fromText(input)].flat().map((step) => ({ add_node: step }));
  const mutation = { operations, by: `step ${node.scope.owner?.path}`, admin: false };
  try {
    // A scope that was opened and then left empty would count as completed on a resume.
    tryOut(turn, new Scope("workflow", node, blankWorkflow(node.scope.workflow)), mutation, []);
  } catch (error) {
    throw new RegraftError("invalid_workflow", faultOf(error).message);
  }
  emitStarted(turn, node);
  emit(turn, node, { case: "scopeOpened", value: { kind: scopeKinds.code.workflow, variables: payload(config) } });
  mutate(turn, scopeAt(turn.run, node.number), mutation);
}

import { fromText, type Json } from "../model/json.ts";
import { emitStarted } from "./attempts.ts";
import { namesFor } from "./bindings.ts";
import { render } from "./inputs.ts";
import { questionOf } from "./interrupts.ts";
import { mutate } from "./mutation.ts";
import { completeWith } from "./results.ts";
import type { Node } from "./state/node.ts";
import { workflowScopeOf } from "./state/scope.ts";
import { toolsFor } from "./tool-lists.ts";
import { emit, type Turn, wait } from "./turn.ts";
import { snapshotOf } from "./views.ts";
import { payload } from "./wire.ts";

/** Carries out a node that needs no user code, and so no slot. Throws what is wrong with its input. */
export function perform(turn: Turn, node: Node): void {
  const { run, around } = turn;
  const rendered = render(turn, node, undefined);
  const text = rendered.input;
  const input = fromText(text);
  const { target, branch } = node.step;
  emitStarted(turn, node, rendered);
  switch (target.kind) {
    case "sleep":
      return wait(turn, node, "sleep", { until: (node.call?.createdAt ?? turn.at) + Number(input) });
    case "signal":
      if (!takeSignal(turn, node)) wait(turn, node, "signal", { name: target.name });
      return;
    case "question":
      return completeWith(turn, node, () => answerTo(node, input));
    case "snapshot":
      return completeWith(turn, node, () => snapshotOf(run, workflowScopeOf(node)));
    case "mutate": {
      const by = `step ${node.scope.owner?.path}`;
      return completeWith(turn, node, () =>
        mutate(turn, workflowScopeOf(node), {
          operations: input,
          by,
          admin: false,
          sponsor: node.scope.owner?.number ?? 0,
        }),
      );
    }
    case "tools":
      return completeWith(turn, node, () => toolsFor(around, node));
    default:
      return emit(turn, node, {
        case: "stepCompleted",
        value: { output: payload(namesFor(turn, node).item), branch: branch?.(input) },
      });
  }
}

/** A choice comes back as the text that the script gave, however it was typed. */
function answerTo(node: Node, question: Json): Json {
  const data = node.approval?.last.votes.at(-1)?.data ?? null;
  return questionOf(question).choices.length > 0 && typeof data !== "string" ? JSON.stringify(data) : data;
}

/** Completes a node with the oldest unused signal of its name. False if there is none. */
export function takeSignal(turn: Turn, node: Node): boolean {
  const { name } = node.step.target;
  const [data] = turn.run.extras?.signals.get(name) ?? [];
  if (data !== undefined) emit(turn, node, { case: "stepCompleted", value: { output: payload(data), signal: name } });
  return data !== undefined;
}

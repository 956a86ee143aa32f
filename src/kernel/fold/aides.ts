import { literalTemplate } from "../../expression/index.ts";
import type { StepAdded } from "../../gen/regraft/v1/event_pb.ts";
import { asText, type Json } from "../../model/json.ts";
import type { Step } from "../../model/workflow.ts";
import { duties, type Errand, servedBy } from "../state/aides.ts";
import { Node } from "../state/node.ts";
import { nodeAt, type Run } from "../state/run.ts";
import type { Scope } from "../state/scope.ts";
import { readObject } from "../wire.ts";

const worktreeCall = { kind: "tool", name: "worktree", options: { retry_policy: { max_attempts: 3 } } } as const;

function stepFor({ library }: Run, errand: Errand): Step {
  const { duty, subject, input } = errand;
  const given = literalTemplate(input);
  if (duty === "worktree") return { ...library.call(worktreeCall), input: given };
  if (duty === "recovery") {
    const { handler = "", config } = subject.step.recovery ?? {};
    return { ...library.call({ kind: "recovery", name: handler }), input: given, config };
  }
  // A clean-up joins before its agent starts, with an action for either way that the agent can end.
  const render = (): Json => {
    const { status, aides } = servedBy(errand);
    const { create = null, ...where } = aides?.worktree?.errand?.input ?? {};
    return { [asText(input[status === "completed" ? "completed" : "otherwise"] ?? null)]: create, ...where };
  };
  return { ...library.call(worktreeCall), input: { ...given, render }, runIf: "always" };
}

/** The aide that an event adds, made known to its subject. `nameIn` gives a name that is free. */
export function createAide(run: Run, event: StepAdded, nameIn: (scope: Scope, wanted: string) => string): Node {
  const subject = nodeAt(run, event.parent);
  const duty = duties.find((each) => each === event.duty);
  if (!duty) throw new Error(`an aide of ${subject.path} has the unknown duty "${event.duty}"`);
  const errand = { duty, subject, input: readObject(run, event.input) };
  const node = new Node(subject.scope, "aide", nameIn(subject.scope, `${subject.key}.${duty}`), stepFor(run, errand));
  node.errand = errand;
  node.sponsor = subject.sponsor;
  node.scope.names.set(node.key, node.place);
  (subject.aides ??= {})[duty] = node;
  return node;
}

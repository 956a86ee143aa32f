import type { Fault, RecoveryCase } from "../model/calls.ts";
import { canonicalText, fromText, type Json, type JsonObject } from "../model/json.ts";
import { hasEnded } from "../model/views.ts";
import { addAides } from "./aides.ts";
import { refuseIfFull } from "./containers.ts";
import { failNode } from "./failure.ts";
import { successorOf } from "./fold/membership.ts";
import { protectGates } from "./gate-policy.ts";
import { distil } from "./lessons.ts";
import { checkNeeds, checkReads, sparesOf } from "./mutation-checks.ts";
import { type Choice, readAnswer } from "./recovery-answer.ts";
import { callInputOf, type Node, troubleOf, wholeOf } from "./state/node.ts";
import { workflowScopeOf } from "./state/scope.ts";
import { consult, emit, faultOf, type Turn } from "./turn.ts";
import { snapshotOf } from "./views.ts";
import { payload, toFailure } from "./wire.ts";

const giveUp = (reason: string): Choice => ({ strategy: "fail_fast", reason });

export function beginRecovery(turn: Turn, node: Node, fault: Fault): void {
  const round = troubleOf(node).round + 1;
  emit(turn, node, {
    case: "stepRecoveryStarted",
    value: { error: toFailure(fault), lesson: distil(node, fault), round },
  });
  const choice = policyChoice(node, fault, round);
  if (choice) decide(turn, node, choice, fault);
}

/** What the policy itself says, or undefined if its handler is to be asked. */
function policyChoice(node: Node, fault: Fault, round: number): Choice | undefined {
  if (!node.step.recovery) return giveUp("it has no recovery policy");
  const { strategy = "fail_fast", maxRounds, delay, replacement, handler } = node.step.recovery;
  if (round > maxRounds)
    return giveUp(
      `recovery has had its ${maxRounds} round${maxRounds === 1 ? "" : "s"} (recovery_policy.max_attempts)`,
    );
  if (handler) return undefined;
  if (strategy === "retry" && fault.permanent) return giveUp("the error is permanent, so a retry cannot help");
  return { strategy, reason: `the recovery policy says ${strategy}`, delay, replacement };
}

function caseOf({ run }: Turn, node: Node, error: Fault): Omit<RecoveryCase, "graph"> {
  const { round, lessons } = troubleOf(node);
  const { source: step, recovery } = node.step;
  const input = fromText(node.input ?? callInputOf(node) ?? "null");
  const replacements = recovery?.replacements ?? [];
  return { runId: run.id, stepId: node.path, step, input, error, round, lessons, replacements };
}

/** A plain handler is consulted. A durable one runs as an aide, and this takes its answer too. */
export function askHandler(turn: Turn, node: Node): void {
  const aide = node.aides?.recovery;
  if (aide && !hasEnded(aide.status)) return;
  if (aide) {
    const error = aide.status === "completed" ? undefined : (aide.trouble?.fault?.message ?? "it was cancelled");
    return onHandlerAnswer(turn, node, aide.output, error);
  }
  const { fault } = troubleOf(node);
  const name = node.step.recovery?.handler ?? "";
  const offer = turn.around.offer("recovery", name);
  if (!offer || !fault) return decide(turn, node, giveUp(`the recovery handler "${name}" is not loaded`));
  const known = caseOf(turn, node, fault);
  if (!offer.durable) {
    const failure = { ...known, graph: snapshotOf(turn.run, workflowScopeOf(node)) };
    return consult(turn, { kind: "recovery", node }, { kind: "recovery", code: offer.code, name, failure });
  }
  try {
    addAides(turn, node, { recovery: JSON.parse(JSON.stringify(known)) });
  } catch (error) {
    onHandlerAnswer(turn, node, null, faultOf(error).message);
  }
}

export function onHandlerAnswer(turn: Turn, node: Node, answer: Json, error: string | undefined): void {
  const handler = `the recovery handler "${node.step.recovery?.handler}"`;
  if (error !== undefined) return decide(turn, node, giveUp(`${handler} failed: ${error}`));
  let choice: Choice;
  try {
    choice = readAnswer(node, answer);
  } catch (refusal) {
    choice = giveUp(`the answer of ${handler} cannot be used: ${faultOf(refusal).message}`);
  }
  decide(turn, node, choice);
}

/** Whether the workflow itself has this replacement for a node, as opposed to a handler or a mutation. */
function isDeclared({ run }: Turn, node: Node, fields: JsonObject): boolean {
  const { step, scope } = wholeOf(node);
  if (!node.step.recovery?.replacements.some((each) => each.with === fields)) return false;
  if (!scope.mutated) return true;
  const written = scope.workflow.steps.find(({ id }) => id === step.id);
  const wanted = canonicalText(fields);
  return (
    written !== undefined && sparesOf(run.library, written).some((spare) => canonicalText(spare.fields) === wanted)
  );
}

/** Refuses a replacement that could not run, or that a mutation by a step could not make either. */
function checkReplacement(turn: Turn, node: Node, { name }: Choice, fields: JsonObject, declared: boolean): void {
  refuseIfFull(turn, 1);
  if (declared) return;
  const step = turn.run.library.overlay((name && node.step.original) || node.step, fields);
  checkNeeds(turn, step);
  checkReads(turn, wholeOf(node), step);
  if (node.scope.gated) protectGates({ kind: "replaced", old: node, node: successorOf(node, node.key, step) });
}

function decide(turn: Turn, node: Node, choice: Choice, fault = troubleOf(node).fault): void {
  const { strategy, reason } = node.current ? choice : giveUp("a mutation has replaced or removed it");
  const fields = strategy === "replace_node" ? choice.replacement : undefined;
  const declared = fields !== undefined && isDeclared(turn, node, fields);
  try {
    if (fields) checkReplacement(turn, node, choice, fields, declared);
  } catch (refusal) {
    return decide(turn, node, giveUp(`the replacement cannot be used: ${faultOf(refusal).message}`), fault);
  }
  const delay = Math.max(choice.delay ?? 0, strategy === "retry" ? (fault?.retryAfterMs ?? 0) : 0);
  const until = strategy === "retry" || (fields && delay > 0) ? turn.at + delay : 0;
  const value = {
    strategy,
    reason,
    until,
    replacement: payload(fields),
    declared,
    choice: (fields && choice.name) ?? "",
  };
  emit(turn, node, { case: "stepRecoveryDecided", value });
  if (strategy !== "retry") failNode(turn, node, fault ?? { code: "internal", message: reason });
}

import type { Fault } from "../model/calls.ts";
import { parseDuration } from "../model/duration.ts";
import { RegraftError } from "../model/errors.ts";
import { asText, canonicalText, fromText, isObject, type Json, type JsonObject } from "../model/json.ts";
import type { Strategy } from "../model/workflow.ts";
import { refuseIfFull } from "./containers.ts";
import { failNode } from "./failure.ts";
import { successorOf } from "./fold/membership.ts";
import { protectGates } from "./gate-policy.ts";
import { distil } from "./lessons.ts";
import { checkNeeds, checkReads, sparesOf } from "./mutation-checks.ts";
import { callInputOf, type Node, troubleOf, wholeOf } from "./state/node.ts";
import { workflowScopeOf } from "./state/scope.ts";
import { consult, emit, faultOf, type Turn } from "./turn.ts";
import { snapshotOf } from "./views.ts";
import { payload, toFailure } from "./wire.ts";

interface Choice {
  readonly strategy: Strategy;
  readonly reason: string;
  readonly delay?: number;
  readonly replacement?: JsonObject | undefined;
}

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

export function askHandler(turn: Turn, node: Node): void {
  const { fault, round, lessons } = troubleOf(node);
  const name = node.step.recovery?.handler ?? "";
  const code = turn.around.offer("recovery", name)?.code;
  if (!code || !fault) return decide(turn, node, giveUp(`the recovery handler "${name}" is not loaded`));
  const input = fromText(node.input ?? callInputOf(node) ?? "null");
  const graph = snapshotOf(turn.run, workflowScopeOf(node));
  const failure = {
    runId: turn.run.id,
    stepId: node.path,
    step: node.step.source,
    input,
    error: fault,
    round,
    lessons,
    graph,
  };
  consult(turn, { kind: "recovery", node }, { kind: "recovery", code, name, failure });
}

function readAnswer(node: Node, answer: Json): Choice {
  const refuse = (what: string): never => {
    throw new RegraftError("invalid_output", `${what}, in ${JSON.stringify(answer).slice(0, 200)}`);
  };
  const { strategy, reason = null, delay, replacement, replacement_agent: agent } = isObject(answer) ? answer : {};
  if (strategy !== "retry" && strategy !== "replace_node" && strategy !== "fail_fast") {
    return refuse("strategy must be retry, replace_node or fail_fast");
  }
  if (replacement !== undefined && !isObject(replacement)) return refuse("replacement must be a map of step fields");
  const wait =
    delay === undefined
      ? node.step.recovery?.delay
      : (parseDuration(asText(delay)) ?? refuse('delay must be a duration such as "5s"'));
  // The policy is not the handler's to change, or it could lift the cap on its own rounds.
  const { recovery_policy: _, ...changes } = replacement ?? {};
  const own = agent === undefined ? replacement && changes : { ...changes, agent_type: agent };
  const fields = own ?? node.step.recovery?.replacement;
  if (strategy === "replace_node" && !fields) return refuse("replace_node needs replacement or replacement_agent");
  return {
    strategy,
    reason: asText(reason) || "the handler chose it",
    delay: wait ?? 0,
    replacement: fields,
  };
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
  if (fields !== node.step.recovery?.replacement) return false;
  if (!scope.mutated) return true;
  const written = scope.workflow.steps.find(({ id }) => id === step.id);
  const wanted = canonicalText(fields);
  return (
    written !== undefined && sparesOf(run.library, written).some((spare) => canonicalText(spare.fields) === wanted)
  );
}

/** Refuses a replacement that could not run, or that a mutation by a step could not make either. */
function checkReplacement(turn: Turn, node: Node, fields: JsonObject, declared: boolean): void {
  refuseIfFull(turn, 1);
  if (declared) return;
  const step = turn.run.library.overlay(node.step, fields);
  checkNeeds(turn, step);
  checkReads(turn, wholeOf(node), step);
  if (node.scope.gated) protectGates({ kind: "replaced", old: node, node: successorOf(node, node.key, step) });
}

function decide(turn: Turn, node: Node, choice: Choice, fault = troubleOf(node).fault): void {
  const { strategy, reason } = node.current ? choice : giveUp("a mutation has replaced or removed it");
  const fields = strategy === "replace_node" ? choice.replacement : undefined;
  const declared = fields !== undefined && isDeclared(turn, node, fields);
  try {
    if (fields) checkReplacement(turn, node, fields, declared);
  } catch (refusal) {
    return decide(turn, node, giveUp(`the replacement cannot be used: ${faultOf(refusal).message}`), fault);
  }
  const delay = Math.max(choice.delay ?? 0, strategy === "retry" ? (fault?.retryAfterMs ?? 0) : 0);
  const until = strategy === "retry" || (fields && delay > 0) ? turn.at + delay : 0;
  const value = { strategy, reason, until, replacement: payload(fields), declared };
  emit(turn, node, { case: "stepRecoveryDecided", value });
  if (strategy !== "retry") failNode(turn, node, fault ?? { code: "internal", message: reason });
}

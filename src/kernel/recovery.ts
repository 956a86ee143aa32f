import type { Fault } from "../model/calls.ts";
import { parseDuration } from "../model/duration.ts";
import { RegraftError } from "../model/errors.ts";
import { asText, fromText, isObject, type Json, type JsonObject } from "../model/json.ts";
import type { Strategy } from "../model/workflow.ts";
import { failNode } from "./failure.ts";
import { distil } from "./lessons.ts";
import { checkReferences } from "./mutation.ts";
import { checkStep } from "./requirements.ts";
import { type Node, troubleOf, wholeOf } from "./state/node.ts";
import { workflowScopeOf } from "./state/scope.ts";
import { consult, emit, faultOf, type Turn } from "./turn.ts";
import { snapshotOf } from "./views.ts";
import { payload, toFailure } from "./wire.ts";

interface Choice {
  readonly strategy: Strategy;
  readonly reason: string;
  readonly delay?: number;
  readonly replacement?: JsonObject | undefined;
  readonly declared?: boolean;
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
  return { strategy, reason: `the recovery policy says ${strategy}`, delay, replacement, declared: true };
}

export function askHandler(turn: Turn, node: Node): void {
  const { fault, round, lessons } = troubleOf(node);
  const name = node.step.recovery?.handler ?? "";
  const code = turn.around.offer("recovery", name)?.code;
  if (!code || !fault) return decide(turn, node, giveUp(`the recovery handler "${name}" is not loaded`));
  const input = fromText(node.input ?? node.call?.input ?? "null");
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
  const own = agent === undefined ? replacement : { ...replacement, agent_type: agent };
  const fields = own ?? node.step.recovery?.replacement;
  if (strategy === "replace_node" && !fields) return refuse("replace_node needs replacement or replacement_agent");
  return {
    strategy,
    reason: asText(reason) || "the handler chose it",
    delay: wait ?? 0,
    replacement: fields,
    declared: !own,
  };
}

export function onHandlerAnswer(turn: Turn, node: Node, answer: Json, error: string | undefined): void {
  const handler = `the recovery handler "${node.step.recovery?.handler}"`;
  if (error !== undefined) return decide(turn, node, giveUp(`${handler} failed: ${error}`));
  let choice: Choice;
  try {
    choice = readAnswer(node, answer);
    if (choice.strategy === "replace_node" && choice.replacement) {
      const step = turn.run.library.overlay(node.step, choice.replacement);
      checkStep(turn.around, step);
      checkReferences(wholeOf(node), step.references);
    }
  } catch (refusal) {
    choice = giveUp(`the answer of ${handler} cannot be used: ${faultOf(refusal).message}`);
  }
  decide(turn, node, choice);
}

function decide(turn: Turn, node: Node, choice: Choice, fault = troubleOf(node).fault): void {
  const { strategy, reason, declared = false } = choice;
  const delay = Math.max(choice.delay ?? 0, strategy === "retry" ? (fault?.retryAfterMs ?? 0) : 0);
  const until = strategy === "retry" || (strategy === "replace_node" && delay > 0) ? turn.at + delay : 0;
  const replacement = strategy === "replace_node" ? payload(choice.replacement) : undefined;
  emit(turn, node, { case: "stepRecoveryDecided", value: { strategy, reason, until, replacement, declared } });
  if (strategy !== "retry") failNode(turn, node, fault ?? { code: "internal", message: reason });
}

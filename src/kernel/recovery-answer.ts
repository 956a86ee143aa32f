import { parseDuration } from "../model/duration.ts";
import { RegraftError } from "../model/errors.ts";
import { asText, isObject, type Json, type JsonObject } from "../model/json.ts";
import type { RecoveryPolicy, Strategy } from "../model/workflow.ts";
import type { Node } from "./state/node.ts";

/** What a policy or its handler wants done about a failure. */
export interface Choice {
  readonly strategy: Strategy;
  readonly reason: string;
  readonly delay?: number;
  readonly replacement?: JsonObject | undefined;
  /** Set if the replacement was chosen by name. */
  readonly name?: string;
}

type Refuse = (what: string) => never;

function readReplacement(
  policy: RecoveryPolicy | undefined,
  { replacement, replacement_agent: agent }: JsonObject,
  refuse: Refuse,
): Pick<Choice, "replacement" | "name"> {
  if (typeof replacement === "string" || policy?.closed) {
    const declared = policy?.replacements ?? [];
    const chosen = agent === undefined && declared.find(({ name }) => name === replacement);
    if (chosen) return { replacement: chosen.with, name: chosen.name };
    const names = declared.map(({ name }) => name).join(", ") || "it has none";
    return refuse(`replacement must be the name of one that the policy declares (${names})`);
  }
  if (replacement !== undefined && !isObject(replacement)) return refuse("replacement must be a map of step fields");
  // The policy is not the handler's to change, or it could lift the cap on its own rounds.
  const { recovery_policy: _, ...changes } = replacement ?? {};
  const own = agent === undefined ? replacement && changes : { ...changes, agent_type: agent };
  return { replacement: own ?? policy?.replacement ?? refuse("replace_node needs replacement or replacement_agent") };
}

/** A handler's answer about a node. Throws if it cannot be used. */
export function readAnswer({ step: { recovery: policy } }: Node, answer: Json): Choice {
  const refuse: Refuse = (what) => {
    throw new RegraftError("invalid_output", `${what}, in ${JSON.stringify(answer).slice(0, 200)}`);
  };
  const fields = isObject(answer) ? answer : {};
  const { strategy, reason = null, delay } = fields;
  if (strategy !== "retry" && strategy !== "replace_node" && strategy !== "fail_fast") {
    return refuse("strategy must be retry, replace_node or fail_fast");
  }
  const wait =
    delay === undefined
      ? policy?.delay
      : (parseDuration(asText(delay)) ?? refuse('delay must be a duration such as "5s"'));
  return {
    strategy,
    reason: asText(reason) || "the handler chose it",
    delay: wait ?? 0,
    ...(strategy === "replace_node" && readReplacement(policy, fields, refuse)),
  };
}

import type { JsonObject } from "../../model/json.ts";
import { dictionary, list, mapOr, oneOrMany, orBlank, record } from "./collections.ts";
import { anything, choice, duration, filledText, flag, number, rate, stepId, text, timeout } from "./scalars.ts";
import type { Infer, Shape } from "./shape.ts";

const count = number("integer", 1);
const names = oneOrMany(filledText, 1);

export const jsonSchema: Shape<JsonObject | boolean> = {
  schema: { type: ["object", "boolean"] },
  read: (value, at) => (typeof value === "boolean" ? value : dictionary.read(value, at)),
};
export const memory = choice("workflow");
export const budget = record({ tokens: number("integer", 0), usd: number("number", 0) });
export const limit = record({ key: text, concurrency: count, rate }, { needs: [["concurrency", "rate"]] });

export const retryPolicy = record({
  max_attempts: number("integer"),
  initial_delay: duration,
  max_delay: duration,
  backoff_multiplier: number("number", 1),
});

const recoveryPolicy = record(
  {
    strategy: choice("retry", "replace_node", "fail_fast"),
    max_attempts: count,
    delay: duration,
    replacement_agent: filledText,
    // Its fields are checked as it is laid over the step.
    replacement: dictionary,
    replacements: list(
      record({ name: filledText, description: text, with: dictionary }, { needs: [["name"], ["with"]] }),
      1,
    ),
    handler: filledText,
    config: orBlank(dictionary),
    memory,
  },
  {
    needs: [["strategy", "handler", "replacement_agent", "replacement"]],
    exclusive: [["replacement_agent", "replacement", "replacements"]],
  },
);

const gateFields = {
  message: text,
  payload: anything,
  schema: jsonSchema,
  approvers: names,
  quorum: count,
  reject_quorum: count,
  allow_self: flag,
  notify: record({ tool: filledText, input: anything, config: dictionary }, { needs: [["tool"]] }),
  timeout,
  on_timeout: choice("reject", "approve", "fail", "escalate"),
  escalate_to: names,
};
const interrupt = record(gateFields);

/** An agent's `approve`. */
export const approve = oneOrMany(
  record({ tool: filledText, when: filledText, ...gateFields }, { needs: [["tool"]] }),
  0,
);

/** The fields that say how a call is made, whoever makes it. */
const callFields = {
  config: orBlank(dictionary),
  output_schema: jsonSchema,
  timeout,
  start_timeout: duration,
  retry_policy: retryPolicy,
  recovery_policy: recoveryPolicy,
  at_most_once: flag,
  priority: number("number"),
  budget,
  limit,
};

const replaceableFields = {
  agent_type: filledText,
  tool: filledText,
  workflow: filledText,
  name: orBlank(text),
  metadata: orBlank(dictionary),
  input: anything,
  when: filledText,
  run_if: choice("any", "all", "always"),
  disabled: flag,
  continue_on_error: flag,
  estimate: duration,
  for_each: anything,
  items_from: oneOrMany(filledText, 0),
  repeat: record({ until: filledText, max: count }, { needs: [["until"], ["max"]] }),
  memory,
  ...callFields,
};

const edgeFields = { step: filledText, when: filledText };
const gates = oneOrMany(interrupt, 1);
const stepFields = {
  id: stepId,
  ...replaceableFields,
  depends_on: orBlank(oneOrMany(mapOr(record(edgeFields, { needs: [["step"]] }), text), 0)),
  interrupt: gates,
};

export const targetKeys = ["agent_type", "tool", "workflow"] as const;
const itemKeys = ["for_each", "items_from"] as const;
const exclusive = [targetKeys, itemKeys];

export const step = record(stepFields, { needs: [["id"], targetKeys], exclusive });

/** The `with` of a `replace_node`. */
export const successor = record(stepFields, { needs: [targetKeys], exclusive });

/** A step of a built graph, whose functions and predicates are in its code. */
export const graphStep = record(
  {
    ...stepFields,
    func: flag,
    depends_on: orBlank(oneOrMany(mapOr(record({ ...edgeFields, predicate: flag }, { needs: [["step"]] }), text), 0)),
  },
  { needs: [["id"], [...targetKeys, "func"]], exclusive: [[...targetKeys, "func"], itemKeys] },
);

const kept = (key: string): { message: string; hint: string } => ({
  message: `a replacement keeps the ${key} of the step that it replaces`,
  hint: `remove ${key} from the replacement`,
});

export const overlay = record(replaceableFields, {
  exclusive,
  refused: { id: kept("id"), depends_on: kept("depends_on"), interrupt: kept("interrupt") },
});

export const callOptions = record({ ...callFields, interrupt: gates });

export type StepSpec = Infer<typeof graphStep>;
export type RulesSpec = Infer<typeof approve>;
export type GateSpec = Infer<typeof interrupt>;

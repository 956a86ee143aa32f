import { ownScheduler } from "../../model/workflow.ts";
import { dictionary, list, mapOr, orBlank, record } from "./collections.ts";
import { anything, choice, filledText, flag, id, number, stepId, text, timeout } from "./scalars.ts";
import { refuse, type Infer, type Shape } from "./shape.ts";
import { budget, graphStep, jsonSchema, limit, memory, step, successor } from "./step.ts";
import { triggers } from "./triggers.ts";

const scheduler: Shape<string> = {
  schema: filledText.schema,
  read: (value, at) =>
    value === ownScheduler
      ? refuse(at, `"${ownScheduler}" is only for a graph built in code`, "name a built-in scheduler or a plugin's")
      : filledText.read(value, at),
};

const workflowFields = {
  id,
  name: orBlank(text),
  version: orBlank(text),
  description: orBlank(text),
  metadata: orBlank(dictionary),
  variables: orBlank(dictionary),
  input_schema: jsonSchema,
  max_parallel: number("integer", 1),
  scheduler,
  on_failure: choice("cancel", "continue", "pause"),
  apply_mode: choice("immediate", "checkpoint"),
  timeout,
  budget,
  limit,
  triggers,
  memory,
  output: anything,
};

export const stepsFile = record({ ...workflowFields, steps: list(step, 1) }, { needs: [["steps"]] });

const wait = number("number", 0);
export const settingFields = {
  maxRetries: number("integer", 0),
  retryDelay: wait,
  timeout: wait,
  continueOnError: flag,
  disabled: flag,
};
const settings = record(settingFields, { open: true });

const node = record(
  {
    id: stepId,
    type: filledText,
    inputs: orBlank(anything),
    settings: orBlank(settings),
    name: orBlank(text),
    metadata: orBlank(dictionary),
  },
  { needs: [["id"]] },
);

const edge = record(
  { source: filledText, target: filledText, branch: orBlank(text) },
  { needs: [["source"], ["target"]] },
);

export const nodesFile = record(
  { ...workflowFields, nodes: list(node, 1), edges: orBlank(list(edge, 0)) },
  { needs: [["nodes"]] },
);

// A module without a name is known by its file's, which can be any text.
const codeFields = { ...workflowFields, id: filledText };

export const scriptDocument = record(codeFields);

export const graphDocument = record(
  { ...codeFields, scheduler: filledText, steps: list(graphStep, 1) },
  { needs: [["steps"]] },
);

const ends = { from: filledText, to: filledText };
const operationKinds = ["add_node", "remove_node", "replace_node", "add_edge", "remove_edge"] as const;

const operation = record(
  {
    add_node: step,
    remove_node: mapOr(record({ id: filledText }, { needs: [["id"]] }), filledText),
    replace_node: record({ id: filledText, with: successor }, { needs: [["id"], ["with"]] }),
    add_edge: record({ ...ends, when: text }, { needs: [["from"], ["to"]] }),
    remove_edge: record(ends, { needs: [["from"], ["to"]] }),
  },
  { needs: [operationKinds], exclusive: [operationKinds] },
);

export const operations = list(operation, 1);

export const mutationFile = record(
  { operations, expected_version: number("integer", 0), scope: orBlank(text) },
  { needs: [["operations"]] },
);

export type WorkflowSpec = Infer<typeof scriptDocument>;
export type NodesSpec = Infer<typeof nodesFile>;
export type NodeSpec = Infer<typeof node>;
export type OperationSpec = Infer<typeof operation>;

import type { Descriptions } from "./describe.ts";
import { callWords, gateWords, stepWords } from "./step-words.ts";

const triggerWords: Descriptions = {
  triggers: "Schedules and webhooks that start runs.",
  cron: 'Minute, hour, day, month and weekday, such as "0 9 * * 1-5".',
  timezone: "The schedule's time zone, such as Europe/Berlin. Default: UTC.",
  missed: "Which of the firings that were missed while the daemon was down are made up. Default: latest.",
  overlap: "What a firing does while the previous one's run goes on. Default: skip.",
  webhook: "Starts a run for each verified request.",
  path: "What follows /hooks/ in the address.",
  verify: "How a request proves that it has the secret.",
  secret: "The name of the secret, never its value.",
  header: "The header that has the signature or the token.",
  algorithm: "The hash of the signature.",
  "triggers.when": "An expression over trigger. No run starts if it is false.",
  "triggers.input": "A template for the run's input.",
  idempotency_key: "A template. Requests with the same key start one run.",
};

const nodeWords: Descriptions = {
  nodes: "The nodes of a workflow that is written as nodes and edges.",
  type: "The tool or agent to call, or a built-in kind of node.",
  inputs: "Any value, with templates in its strings.",
  settings: "How the node is run.",
  maxRetries: "How many attempts may follow the first.",
  retryDelay: "Milliseconds between attempts. Default: 0.",
  "settings.timeout": "Milliseconds for each attempt; 0 is no timeout. Default: ten minutes.",
  continueOnError: "Lets dependents run even if this node fails.",
  edges: "What leads to what.",
  source: "The id of the node that comes first.",
  target: "The id of the node that follows.",
  branch: "For an edge from a condition, the outcome that takes it.",
};

export const workflowWords: Descriptions = {
  ...callWords,
  ...gateWords,
  ...stepWords,
  ...triggerWords,
  ...nodeWords,
  ".id": "The name that runs are started by. Default: the file's name, less its extension.",
  ".timeout": "For the whole run. Default: none.",
  version: "For readers.",
  description: "What the workflow does.",
  variables: "Values that templates read as {{.vars.name}}, and that a run can override.",
  input_schema: "JSON Schema for the run's input. Its defaults are filled in.",
  max_parallel: "How many calls execute at once. Default: 10.",
  scheduler: "Which ready step goes next: fifo (the default), priority, shortest_job or a plugin's.",
  on_failure: "What a step's failure does to the rest of the run. Default: cancel.",
  apply_mode: "When a mutation takes effect. Default: immediate.",
  output: "A template for the run's output. Default: a map of the steps that nothing depends on.",
  steps: "The steps. Each calls a tool, an agent or a workflow.",
};

import type { Descriptions } from "./describe.ts";
import { callWords, gateWords } from "./step-words.ts";

export const profileWords: Descriptions = {
  ...callWords,
  ...gateWords,
  description: "Shown in lists, and to a model that may call this agent.",
  extends: "The name of another profile.",
  model: "Which model answers, as provider/model. Default: default_model of regraft.yaml.",
  provider: "The provider, if model does not name it.",
  system: "The system prompt. It is plain text, not a template.",
  tools: "The tools and agents that it may call. A trailing * stands for the rest of a name.",
  allowed_tools: "The most that it, and every agent beneath it, may call.",
  approve: "Rules that hold a tool call for a person.",
  "approve.tool": "The tool whose calls are held.",
  when: "An expression. Only the calls for which it is true are held.",
  max_steps: "The most model turns. Default: 25.",
  max_cost_usd: "The budget of one call of the agent, in US dollars.",
  temperature: "The model's sampling temperature.",
  max_output_tokens: "The most tokens in one answer.",
  max_result_chars: "The most characters of a tool's result that the model is shown.",
  max_images: "The most images from tools' results that the model is shown.",
  model_attempts: "How often a throttled or failed model call is tried.",
  ".schema": "JSON Schema that the final answer must fit.",
  cwd: "The folder that its tools work in.",
  isolation: "worktree has it work in a git worktree of its own.",
  cleanup_policy: "When that worktree is removed. Default: preserve.",
};

export const serverWords: Descriptions = {
  description: "What the server is for.",
  command: "The program that serves on stdin and stdout, alone or as a list with its arguments.",
  args: "Further arguments of the program.",
  cwd: "The folder that the program starts in.",
  env: "Variables for the program. A value may use {{.secrets.NAME}}.",
  url: "The address of a server that speaks HTTP.",
  headers: "Headers for each request. A value may use {{.secrets.NAME}}.",
};

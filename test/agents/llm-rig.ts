import { rig } from "../kernel/rig.ts";
import { createProject } from "../e2e/project.ts";
import { mockModel, type Script } from "./mock-model.ts";

/** A rig with a mock model, in a project folder that holds `files`. */
export async function agentRig(workflows, script: Script, { files = {}, ...options }: any = {}) {
  const mock = await mockModel(script);
  const project = createProject(files);
  const r = await rig(workflows, { ...mock.options, dir: project.dir, ...options });
  return Object.assign(r, { mock, project });
}

/** A workflow whose one step, `a`, is an agent. */
export const agent = (config, fields = {}) => ({
  steps: [{ id: "a", agent_type: "llm", input: "act", config, ...fields }],
  output: "{{.a}}",
});

export const resultsIn = ({ messages }) => messages.filter(({ role }) => role === "tool").map(({ content }) => content);
export const systemOf = ({ messages }) => messages.find(({ role }) => role === "system")?.content ?? "";
export const toolsIn = ({ tools = [] }: any) => tools.map((tool) => tool.function.name);

/** A model that makes these calls, and then answers with their results, one a line. */
export const calling =
  (...calls) =>
  (request) =>
    resultsIn(request).length > 0 ? resultsIn(request).join("\n") : { calls };

export const probing = (name, more = {}) => ({ name: "probe", input: { name, ...more } });

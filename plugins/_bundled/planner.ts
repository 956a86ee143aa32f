import { type AgentContext, definePlugin, type Json } from "regraft";
import { codeOf, failure, refusal } from "./_failure.ts";
import { contentOf, instructionsOf } from "./_llm/prompt.ts";
import { readSettings } from "./_llm/settings.ts";
import { createPlanReader } from "./_planner/plan.ts";
import { rulesFor } from "./_planner/prompt.ts";

/** Whether the engine refused the steps, as opposed to one of them failing, perhaps after others had taken effect. */
function wasRefused(error: unknown, { stepId }: AgentContext): error is Error {
  if (codeOf(error) !== "invalid_workflow" || !(error instanceof Error && "stepId" in error)) return false;
  return !String(error.stepId).includes("/", stepId.length + 1);
}

async function run(goal: Json, ctx: AgentContext): Promise<Json> {
  const { max_plans: given, ...config } = ctx.config;
  const mostPlans = given ?? 3;
  if (typeof mostPlans !== "number" || !Number.isInteger(mostPlans) || mostPlans < 1)
    throw refusal("invalid_input", "config.max_plans must be a whole number from 1");
  const settings = readSettings(config);
  const { maxSteps, schema, retry } = settings;
  const messages: Json[] = [{ role: "user", content: contentOf(goal) }];
  const tools = settings.hasTools ? await ctx.tools() : [];
  if (tools.length === 0)
    throw refusal("invalid_input", "the planner has no tools to plan with; list some in config.tools");
  const read = createPlanReader(tools, maxSteps);
  const own = instructionsOf(settings.system, ctx.lessons);
  const request = { ...settings.request, system: `${rulesFor(tools, maxSteps, schema)}\n\n${own}`.trim() };

  for (let count = 1; ; count++) {
    const reply = await ctx.tool<{ text: string; message: Json }>("model", { ...request, messages }, { retry });
    let plan = read(reply.text);
    if ("impossible" in plan) throw failure("no_plan", `the model found no way to the goal: ${plan.impossible}`);
    if ("steps" in plan) {
      try {
        const result = (await ctx.graph.run(plan.steps, { label: "steps" }))[plan.last];
        if (result !== undefined) return result;
        throw refusal("no_plan", "the plan's last step did not run, so the plan has no result");
      } catch (error) {
        if (!wasRefused(error, ctx)) throw error;
        plan = { problems: [error.message] };
      }
    }
    const problems = plan.problems.join("\n");
    ctx.feedback("warning", `plan ${count} was refused: ${problems}`);
    if (count === mostPlans)
      throw failure("no_plan", `no plan was sound in ${count} tries (max_plans); the last: ${problems}`, {
        output: reply.text,
      });
    const content = `That plan was refused, and none of it has run:\n${problems}\nGive the whole plan again.`;
    messages.push(reply.message, { role: "user", content });
  }
}

export default definePlugin({
  name: "planner",
  agents: { planner: { description: "Has a model plan steps from a list of tools, checks them, and runs them.", run } },
});

import { randomUUID } from "node:crypto";
import type { Run } from "../../gen/regraft/v1/run_pb.ts";
import { usageError } from "../exit.ts";
import { isModule, namesFile, readSource } from "../files.ts";
import { detachRun, finishRun } from "../follow/outcome.ts";
import type { Invocation } from "../invocation.ts";
import { budgetOf, type BudgetOptions, pairsOption, variableValue } from "../option-values.ts";
import { runOf } from "../replies.ts";
import { type InputOptions, inputText } from "../run-input.ts";
import { withSession } from "../session.ts";
import { withWorkflow } from "../workflow-name.ts";

interface RunOptions extends BudgetOptions, InputOptions {
  readonly var?: string[];
  readonly label?: string[];
  readonly key?: string;
  readonly detach?: boolean;
}

export async function run(invocation: Invocation, name: string, options: RunOptions): Promise<number> {
  const { io } = invocation;
  if (options.key === "") throw usageError("--key is empty; give a key, or leave the option out");
  const source = namesFile(name) && !isModule(name) ? await readSource(io, name) : undefined;
  const variables = pairsOption("--var", options.var).map(([key, text]) => [key, variableValue(text)] as const);
  const request = {
    source: source && { file: source.file, form: { case: "text" as const, value: source.text } },
    inputJson: await inputText(io, options),
    variables: variables.length > 0 ? Object.fromEntries(variables) : undefined,
    labels: Object.fromEntries(pairsOption("--label", options.label)),
    budget: budgetOf(options),
    // With a key the start can be repeated when its reply is lost.
    idempotencyKey: options.key ?? `cli-${randomUUID()}`,
  };

  return withSession(invocation, async (session) => {
    const start = async (workflow: string): Promise<Run> =>
      runOf(await session.call((client) => client.runs.startRun({ ...request, workflow })));
    const started = await withWorkflow(session, source ? "" : name, start);
    if (options.detach) return detachRun(session, started);
    io.note(`Run ${started.id} of ${started.workflow}`, "dim");
    return finishRun(session, started.id, 0);
  });
}

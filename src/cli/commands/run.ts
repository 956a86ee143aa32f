import { randomUUID } from "node:crypto";
import path from "node:path";
import type { Run } from "../../gen/regraft/v1/run_pb.ts";
import { formatProblem, messageOf } from "../../model/errors.ts";
import { defaultLimits } from "../../model/limits.ts";
import { usageError } from "../exit.ts";
import { isDocument, isModule, namesFile, readSource } from "../files.ts";
import { detachRun, finishRun } from "../follow/outcome.ts";
import type { Invocation } from "../invocation.ts";
import type { Io } from "../io.ts";
import { budgetOf, type BudgetOptions, jsonOption, pairsOption, variableValue } from "../option-values.ts";
import { runOf } from "../replies.ts";
import { withSession } from "../session.ts";
import { withWorkflow } from "../workflow-name.ts";

interface RunOptions extends BudgetOptions {
  readonly input?: string;
  readonly inputJson?: string;
  readonly inputFile?: string;
  readonly var?: string[];
  readonly label?: string[];
  readonly key?: string;
  readonly detach?: boolean;
}

/** The daemon applies its own limits to the value, so these are the most that it can be configured to take. */
const inputLimits = { ...defaultLimits, fileBytes: Infinity, fileDepth: 1000 };

/** Any text is YAML of some kind, which would fold its lines and drop its comments, so only JSON is recognised. */
function jsonOrText(io: Io, file: string, text: string): string {
  try {
    JSON.parse(text);
    return text;
  } catch (error) {
    if (/^\s*(\{|\[\s*[{"])/.test(text))
      io.note(`warning: ${file} is taken as one string, since it is not JSON: ${messageOf(error)}`, "yellow");
    return JSON.stringify(text);
  }
}

/** As JSON text. */
async function readInputFile(io: Io, name: string): Promise<string> {
  const { file, text } = await readSource(io, name);
  if (!isDocument(name)) return path.extname(name) === "" ? jsonOrText(io, file, text) : JSON.stringify(text);
  const { readDocument } = await import("../../definition/index.ts");
  const { document = null, problems } = readDocument(text, file, inputLimits);
  if (problems.some(({ warning }) => !warning)) throw usageError(problems.map(formatProblem).join("\n"));
  return JSON.stringify(document);
}

/** JSON text, or "" for no input. */
async function inputText(io: Io, { input, inputJson, inputFile }: RunOptions): Promise<string> {
  if (inputFile !== undefined) return readInputFile(io, inputFile);
  if (inputJson === undefined) return input === undefined ? "" : JSON.stringify(input);
  jsonOption("--input-json", inputJson);
  return inputJson;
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

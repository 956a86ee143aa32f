import { RunStatus, StepStatus, WaitReason } from "../../gen/regraft/v1/common_pb.ts";
import { type Attempt, GetStepResponseSchema, type Run, type Step } from "../../gen/regraft/v1/run_pb.ts";
import { describeWaits } from "../follow/waits.ts";
import { clip, count, fields, indent, printable, table } from "../format/text.ts";
import { createTranscript } from "../format/transcript.ts";
import { failureText, hasEnded, spanText, stepState, timeText, usageText, valueText, word } from "../format/words.ts";
import { listSteps, printJson, printRunJson, runOf, valueOf, withAllSteps } from "../replies.ts";
import type { Session } from "../session.ts";

function stateOf(step: Step): string {
  return step.status === StepStatus.WAITING ? `waiting (${word(WaitReason, step.waitReason)})` : stepState(step);
}

function stepsTable(steps: readonly Step[]): string {
  const spent = steps.some(({ usage }) => usage);
  const rows = steps.map((step) => {
    const notes = [
      step.children > 0 && count(step.children, "node"),
      step.attempts > 1 && count(step.attempts, "attempt"),
      step.replacedBy && `replaced by ${step.replacedBy}`,
      step.status !== StepStatus.COMPLETED && clip(failureText(step.error), 100),
    ];
    return [
      step.path,
      stateOf(step),
      step.target,
      spanText(step.startedAt, step.endedAt),
      ...(spent ? [usageText(step.usage)] : []),
      notes.filter(Boolean).join("; "),
    ];
  });
  return rows.length > 0
    ? table([["STEP", "STATUS", "CALLS", "TOOK", ...(spent ? ["USAGE"] : []), "NOTES"], ...rows])
    : "";
}

function attemptText({ number, startedAt, endedAt, error, logs }: Attempt): string {
  const details = [
    ...logs.map(({ time, level, message }) => `${timeText(time)} ${level.padEnd(5)} ${message}`),
    failureText(error),
    error?.stack,
  ];
  const head = [`attempt ${number}`, timeText(startedAt), spanText(startedAt, endedAt)].filter(Boolean).join("  ");
  return [head, ...details.flatMap((text) => (text ? [indent(text)] : []))].join("\n");
}

/** Each turn's input holds the whole conversation, so reading all of a very long one would take minutes. */
const mostTurns = 100;

/** What a step's calls of the `model` tool said and heard. */
async function transcriptOf(session: Session, runId: string, nodes: readonly Step[]): Promise<string[]> {
  const turns = nodes.filter(({ target }) => target === "model");
  const tell = createTranscript();
  const sections = turns.length > mostTurns ? [`(the last ${mostTurns} of ${turns.length} model calls)`] : [];
  for (const { path, output, outputRef, usage, error, status } of turns.slice(-mostTurns)) {
    const { input } = await session.call((client) => client.runs.getStep({ runId, path }));
    const said = tell({
      input: await valueOf(session, input?.value, input?.ref),
      output: await valueOf(session, output, outputRef),
    });
    const body = [said, status !== StepStatus.COMPLETED && failureText(error)].filter(Boolean).join("\n");
    sections.push(`${[path, usageText(usage)].filter(Boolean).join("  ")}\n${indent(body)}`);
  }
  return sections;
}

const printSections = ({ io }: Session, sections: string[]): Promise<void> =>
  io.print(printable(sections.filter(Boolean).join("\n\n")));

async function showStep(session: Session, runId: string, path: string): Promise<void> {
  const reply = await session.call((client) => client.runs.getStep({ runId, path }));
  const { step, input, attempts, lessons } = reply;
  if (session.json || !step) return printJson(session, GetStepResponseSchema, reply);
  const summary = fields({
    step: step.path,
    status: stateOf(step),
    calls: step.target,
    "replaced by": step.replacedBy,
    usage: usageText(step.usage),
    input: valueText(await valueOf(session, input?.value, input?.ref)),
    output: valueText(await valueOf(session, step.output, step.outputRef)),
    error: step.status === StepStatus.COMPLETED ? "" : failureText(step.error),
    "partial output": valueText(await valueOf(session, step.error?.output?.value, step.error?.output?.ref)),
    lessons: lessons.map(({ tried, message }) => `${tried}: ${message}`).join("\n"),
  });
  const nodes = step.children > 0 ? await listSteps(session, runId, step.path) : [];
  const transcript = await transcriptOf(session, runId, nodes);
  return printSections(session, [summary, ...attempts.map(attemptText), stepsTable(nodes), ...transcript]);
}

async function showRun(session: Session, run: Run): Promise<void> {
  const { budget, error } = run;
  const summary = fields({
    run: run.id,
    workflow: run.workflow,
    status: word(RunStatus, run.status),
    started: `${timeText(run.createdAt)}${run.startedBy && ` by ${run.startedBy}`}`,
    took: hasEnded(run) ? spanText(run.createdAt, run.updatedAt) : "",
    "forked from": run.forkedFrom,
    graph: run.graphVersion > 1 ? `version ${run.graphVersion}` : "",
    labels: Object.entries(run.labels)
      .map((label) => label.join("="))
      .join(" "),
    usage: usageText(run.usage),
    budget: [budget?.tokens !== undefined && `${budget.tokens} tokens`, budget?.usd !== undefined && `$${budget.usd}`]
      .filter(Boolean)
      .join(", "),
    error: error && `${error.stepId && `${error.stepId}: `}${failureText(error)}`,
    output: valueText(await valueOf(session, run.output, run.outputRef)),
  });
  const waits = hasEnded(run) ? [] : await describeWaits(session, run);
  await printSections(session, [summary, stepsTable(run.steps), ...waits]);
}

export async function show(session: Session, runId: string, { step }: { step?: string }): Promise<void> {
  if (step !== undefined) return showStep(session, runId, step);
  const run = runOf(await session.call((client) => client.runs.getRun({ runId })));
  return session.json ? printRunJson(session, run) : showRun(session, await withAllSteps(session, run));
}

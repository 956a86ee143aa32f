import { create } from "@bufbuild/protobuf";
import { SkipReason, WaitReason } from "../../gen/regraft/v1/common_pb.ts";
import * as pb from "../../gen/regraft/v1/run_pb.ts";
import type { AttemptView, RunSummary, RunView, StepDetail, StepView } from "../../model/views.ts";
import { offsetToken } from "../fields.ts";
import { runStatuses, skipReasons, stepStatuses, waitReasons } from "./enums.ts";
import { showFailure, showLesson, showTime, showUsage } from "./parts.ts";
import { charge, createRoom, fill, type Room, showText, showValue } from "./room.ts";

// Runs and steps are built as finished messages, which encoding takes as they are: every start passes through here.

export function showStep(room: Room, runId: string, step: StepView): pb.Step {
  const output = step.status === "completed" ? showValue(room, runId, step.output) : undefined;
  return {
    $typeName: "regraft.v1.Step",
    id: charge(room, step.id, 96),
    path: charge(room, step.path),
    status: stepStatuses[step.status],
    skipReason: step.skipReason ? skipReasons[step.skipReason] : SkipReason.UNSPECIFIED,
    waitReason: step.waitReason ? waitReasons[step.waitReason] : WaitReason.UNSPECIFIED,
    output: output?.value,
    outputRef: output?.ref,
    error: showFailure(room, runId, step.error),
    attempts: step.attempts,
    replacedBy: charge(room, step.replacedBy ?? ""),
    startedAt: showTime(step.startedAt),
    endedAt: showTime(step.endedAt),
    target: charge(room, step.target),
    children: step.children,
    usage: showUsage(step.usage),
  };
}

/** A run as lists give it. */
export function showSummary(room: Room, run: RunSummary): pb.Run {
  for (const [key, value] of Object.entries(run.labels)) charge(room, key + value, 16);
  return {
    $typeName: "regraft.v1.Run",
    id: run.id,
    workflow: charge(room, run.workflow, 384),
    status: runStatuses[run.status],
    output: undefined,
    outputRef: undefined,
    error: showFailure(room, run.id, run.error),
    usage: showUsage(run.usage),
    graphVersion: run.graphVersion,
    createdAt: showTime(run.createdAt),
    updatedAt: showTime(run.updatedAt),
    steps: [],
    nextStepsToken: "",
    labels: run.labels,
    startedBy: run.startedBy,
    definition: run.definition,
    forkedFrom: run.forkedFrom,
    budget: undefined,
    needsAttention: run.needsAttention,
  };
}

/** A run with its output, and without its steps. */
export function showOutcome(room: Room, run: RunView): pb.Run {
  const shown = showSummary(room, run);
  if (run.budget) shown.budget = { $typeName: "regraft.v1.Budget", tokens: run.budget.tokens, usd: run.budget.usd };
  if (run.status === "completed") ({ value: shown.output, ref: shown.outputRef } = showValue(room, run.id, run.output));
  return shown;
}

export function showRun(run: RunView): pb.Run {
  const room = createRoom();
  const shown = showOutcome(room, run);
  shown.steps = fill(room, run.steps, (step) => showStep(room, run.id, step));
  shown.nextStepsToken = offsetToken(shown.steps.length, run.stepCount);
  return shown;
}

function showAttempt(room: Room, runId: string, attempt: AttemptView): pb.Attempt {
  room.spent += 256;
  const error = showFailure(room, runId, attempt.error);
  const logs = fill(room, attempt.logs.toReversed(), ({ time, level, message }) =>
    create(pb.LogLineSchema, {
      time: showTime(time),
      level: charge(room, level, 24),
      message: showText(room, message),
    }),
  );
  if (logs.length < attempt.logs.length) {
    const message = `${attempt.logs.length - logs.length} earlier lines do not fit here; the step.log events have them`;
    logs.push(create(pb.LogLineSchema, { time: showTime(attempt.startedAt), level: "warn", message }));
  }
  const times = { startedAt: showTime(attempt.startedAt), endedAt: showTime(attempt.endedAt) };
  return create(pb.AttemptSchema, { number: attempt.number, ...times, error, logs: logs.toReversed() });
}

/** The newest attempts and log lines are the ones kept when not all fit, and they come before the values in that. */
export function showStepDetail(runId: string, detail: StepDetail): pb.GetStepResponse {
  const room = createRoom();
  const lessons = fill(room, detail.lessons, (lesson) => showLesson(room, lesson));
  const attempts = fill(room, detail.attempts.toReversed(), (attempt) => showAttempt(room, runId, attempt));
  const step = showStep(room, runId, detail.step);
  const input = detail.input === undefined ? undefined : showValue(room, runId, detail.input);
  return create(pb.GetStepResponseSchema, { step, input, attempts: attempts.toReversed(), lessons });
}

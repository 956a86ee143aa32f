import { create } from "@bufbuild/protobuf";
import type { Timestamp } from "@bufbuild/protobuf/wkt";
import * as pb from "../../gen/regraft/v1/common_pb.ts";
import type { Fault, Lesson } from "../../model/calls.ts";
import type { Problem } from "../../model/errors.ts";
import type { Usage } from "../../model/workflow.ts";
import { charge, clip, fill, type Room, showText, showValue } from "./room.ts";

/** The end of the year 9999, past which a `Timestamp` is invalid. */
const lastTime = 253_402_300_799_999;

export function showTime(time: number | undefined): Timestamp | undefined {
  if (time === undefined) return undefined;
  const milliseconds = Math.floor(Math.min(time, lastTime));
  const seconds = Math.floor(milliseconds / 1000);
  return {
    $typeName: "google.protobuf.Timestamp",
    seconds: BigInt(seconds),
    nanos: (milliseconds - seconds * 1000) * 1e6,
  };
}

export function showUsage(usage: Usage | undefined): pb.Usage | undefined {
  if (!usage?.tokens && !usage?.usd) return undefined;
  return { $typeName: "regraft.v1.Usage", tokens: usage.tokens, usd: usage.usd };
}

export function showFailure(room: Room, runId: string, fault: Fault | undefined): pb.Failure | undefined {
  if (!fault) return undefined;
  return {
    $typeName: "regraft.v1.Failure",
    code: charge(room, clip(fault.code, 100), 32),
    message: showText(room, fault.message),
    stack: showText(room, fault.stack ?? ""),
    permanent: fault.permanent ?? false,
    output: fault.output === undefined ? undefined : showValue(room, runId, fault.output),
    stepId: charge(room, fault.stepId ?? ""),
  };
}

export function showLesson(room: Room, lesson: Lesson): pb.Lesson {
  charge(room, lesson.stepId + lesson.tried + lesson.code + lesson.input + lesson.output, 64);
  const texts = { pattern: showText(room, lesson.pattern), message: showText(room, lesson.message) };
  return create(pb.LessonSchema, { ...lesson, ...texts });
}

/** As many as fit, and then one that counts the rest. */
export function showProblems(room: Room, problems: readonly Problem[]): pb.Problem[] {
  const shown = fill(room, problems, (problem) => {
    charge(room, problem.file, 24);
    const texts = { message: showText(room, problem.message), hint: showText(room, problem.hint) };
    return create(pb.ProblemSchema, { ...problem, ...texts });
  });
  const rest = problems.slice(shown.length);
  if (rest.length === 0) return shown;
  const warning = rest.every((problem) => problem.warning);
  return [...shown, create(pb.ProblemSchema, { message: `and ${rest.length} more problems`, warning })];
}

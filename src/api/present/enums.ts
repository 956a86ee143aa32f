import * as pb from "../../gen/regraft/v1/common_pb.ts";
import { InterruptStatus } from "../../gen/regraft/v1/interrupt_pb.ts";
import type * as view from "../../model/views.ts";

export const runStatuses: Readonly<Record<view.RunStatus, pb.RunStatus>> = {
  queued: pb.RunStatus.QUEUED,
  running: pb.RunStatus.RUNNING,
  waiting: pb.RunStatus.WAITING,
  paused: pb.RunStatus.PAUSED,
  completed: pb.RunStatus.COMPLETED,
  failed: pb.RunStatus.FAILED,
  cancelled: pb.RunStatus.CANCELLED,
};

export const stepStatuses: Readonly<Record<view.StepStatus, pb.StepStatus>> = {
  pending: pb.StepStatus.PENDING,
  running: pb.StepStatus.RUNNING,
  waiting: pb.StepStatus.WAITING,
  completed: pb.StepStatus.COMPLETED,
  failed: pb.StepStatus.FAILED,
  skipped: pb.StepStatus.SKIPPED,
  cancelled: pb.StepStatus.CANCELLED,
};

export const skipReasons: Readonly<Record<view.SkipReason, pb.SkipReason>> = {
  not_taken: pb.SkipReason.NOT_TAKEN,
  blocked: pb.SkipReason.BLOCKED,
  rejected: pb.SkipReason.REJECTED,
  disabled: pb.SkipReason.DISABLED,
};

export const waitReasons: Readonly<Record<view.WaitReason, pb.WaitReason>> = {
  interrupt: pb.WaitReason.INTERRUPT,
  retry: pb.WaitReason.RETRY,
  sleep: pb.WaitReason.SLEEP,
  signal: pb.WaitReason.SIGNAL,
  plugin: pb.WaitReason.PLUGIN,
  recovery: pb.WaitReason.RECOVERY,
  calls: pb.WaitReason.CALLS,
  limit: pb.WaitReason.LIMIT,
};

export const interruptStatuses: Readonly<Record<view.InterruptStatus, InterruptStatus>> = {
  open: InterruptStatus.OPEN,
  approved: InterruptStatus.APPROVED,
  rejected: InterruptStatus.REJECTED,
  withdrawn: InterruptStatus.WITHDRAWN,
};

/** A word's number in one of the tables above, if it has one. */
export function numberOf<Enum>(table: Readonly<Record<string, Enum>>, word: string): Enum | undefined {
  return table[word];
}

/** The word that has a number in one of the tables above. */
export function wordOf<Word extends string>(table: Readonly<Record<Word, number>>, number: number): Word | undefined {
  for (const word in table) if (table[word] === number) return word;
  return undefined;
}

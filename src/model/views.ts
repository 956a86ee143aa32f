import type { Fault, Lesson } from "./calls.ts";
import type { Json } from "./json.ts";
import type { Budget, Usage } from "./workflow.ts";

export type RunStatus = "queued" | "running" | "waiting" | "paused" | "completed" | "failed" | "cancelled";
export type StepStatus = "pending" | "running" | "waiting" | "completed" | "failed" | "skipped" | "cancelled";
export type SkipReason = "not_taken" | "blocked" | "rejected" | "disabled";
export type WaitReason = "interrupt" | "retry" | "sleep" | "signal" | "plugin" | "recovery" | "calls" | "limit";
export type InterruptStatus = "open" | "approved" | "rejected" | "withdrawn";

export function hasEnded(status: RunStatus | StepStatus): boolean {
  return status === "completed" || status === "failed" || status === "cancelled" || status === "skipped";
}

/** What never changes about a run. Times are milliseconds since 1970 throughout. */
export interface RunOrigin {
  readonly workflow: string;
  /** The hash of the definition that it started with. */
  readonly definition: string;
  readonly createdAt: number;
  readonly labels: Readonly<Record<string, string>>;
  readonly startedBy: string;
  readonly forkedFrom: string;
}

/** Where a run stands. */
export interface RunStanding {
  readonly status: RunStatus;
  readonly updatedAt: number;
  readonly graphVersion: number;
  /** True when only an answer, a signal, a plugin or a resume can move it on. */
  readonly needsAttention: boolean;
  readonly usage: Usage;
  readonly error?: Fault | undefined;
}

/** A run as lists give it. */
export interface RunSummary extends RunOrigin, RunStanding {
  readonly id: string;
}

export interface RunView extends RunSummary {
  /** Null until it has completed. */
  readonly output: Json;
  readonly budget?: Budget | undefined;
  /** The first steps of the root scope, at most 1,000. */
  readonly steps: readonly StepView[];
  /** How many the root scope has in all. */
  readonly stepCount: number;
}

export interface StepView {
  readonly id: string;
  readonly path: string;
  readonly status: StepStatus;
  readonly skipReason?: SkipReason | undefined;
  readonly waitReason?: WaitReason | undefined;
  /** Null unless it has completed. */
  readonly output: Json;
  readonly error?: Fault | undefined;
  readonly attempts: number;
  readonly replacedBy?: string | undefined;
  readonly startedAt?: number | undefined;
  readonly endedAt?: number | undefined;
  readonly target: string;
  readonly children: number;
  readonly usage?: Usage | undefined;
}

export interface AttemptView {
  readonly number: number;
  readonly startedAt: number;
  readonly endedAt?: number | undefined;
  readonly error?: Fault | undefined;
  readonly logs: readonly { readonly time: number; readonly level: string; readonly message: string }[];
}

export interface StepDetail {
  readonly step: StepView;
  readonly input?: Json | undefined;
  readonly attempts: readonly AttemptView[];
  readonly lessons: readonly Lesson[];
}

export interface Vote {
  readonly by: string;
  readonly approved: boolean;
  readonly feedback: string;
  readonly data: Json;
  readonly time: number;
}

export interface InterruptView {
  readonly id: string;
  readonly runId: string;
  readonly stepId: string;
  readonly workflow: string;
  readonly target: string;
  readonly status: InterruptStatus;
  readonly message: string;
  readonly payload: Json;
  /** The step's rendered input, which the approval covers. */
  readonly input: Json;
  /** Its rendered `config`, which the approval covers too, or null. */
  readonly config?: Json;
  readonly schema?: Json | undefined;
  /** True for a script's question, whose answer is its `data`. */
  readonly question: boolean;
  readonly choices: readonly string[];
  readonly approvers: readonly string[];
  readonly quorum: number;
  readonly rejectQuorum: number;
  readonly votes: readonly Vote[];
  readonly createdAt: number;
  readonly deadline?: number | undefined;
  readonly escalated: boolean;
  readonly timedOut: boolean;
  /** Its place in a chain, from 1, and the chain's length. */
  readonly stage: number;
  readonly stages: number;
}

/** A lesson that `memory: workflow` has kept. */
export interface KeptLesson {
  readonly workflow: string;
  readonly lesson: Lesson;
  readonly seenAt: number;
}

/** All given filters must hold. */
export interface RunFilter {
  readonly workflow?: string;
  readonly statuses?: readonly RunStatus[];
  readonly labels?: Readonly<Record<string, string>>;
  readonly createdAfter?: number;
  readonly createdBefore?: number;
  /** Give the runs that come after this one in the list. */
  readonly after?: string;
  readonly limit: number;
}

export interface InterruptFilter {
  readonly runId?: string;
  readonly includeSettled?: boolean;
  /** Give the interrupts that come after this one in the list. */
  readonly after?: string;
  readonly limit: number;
}

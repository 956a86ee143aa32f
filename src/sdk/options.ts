import type { JsonObject } from "../model/json.ts";
import type { Budget, Strategy } from "../model/workflow.ts";

/** Text with units, such as `500ms` or `1m30s`, or a number of milliseconds. */
export type Duration = string | number;

/** What is left out is filled from 3 attempts, 100ms, ×2 and 30s. */
export interface RetryOptions {
  /** How many attempts there are in all. */
  readonly maxAttempts?: number;
  /** The wait after the first failure. */
  readonly initialDelay?: Duration;
  /** The longest wait. */
  readonly maxDelay?: Duration;
  /** What each wait is multiplied by to give the next. */
  readonly backoffMultiplier?: number;
}

/** What happens once the retries are used up. */
export interface RecoveryOptions {
  /** Run it again, put something else in its place, or let it fail. */
  readonly strategy?: Strategy;
  /** How many rounds of recovery there may be. Default: 1, or 5 with a handler. */
  readonly maxAttempts?: number;
  /** The wait before each round. */
  readonly delay?: Duration;
  /** For `replace_node`: the agent that takes over. */
  readonly replacementAgent?: string;
  /** For `replace_node`: step fields, spelt as in a workflow file, to lay over the failed step's. */
  readonly replacement?: JsonObject;
  /** The only replacements that the handler may choose from, by name. Each `with` is as `replacement` is. */
  readonly replacements?: readonly {
    readonly name: string;
    readonly description?: string;
    readonly with: JsonObject;
  }[];
  /** A plugin's recovery handler, which chooses the strategy. `advisor` asks a model. */
  readonly handler?: string;
  /** A durable handler's `ctx.config`. */
  readonly config?: object;
  /** `workflow` carries the lessons of failures into later runs. */
  readonly memory?: "workflow";
}

/** An approval that must be given first. */
export interface InterruptOptions {
  /** What the approver is asked. */
  readonly message?: string;
  /** JSON to show with the message. */
  readonly payload?: unknown;
  /** A JSON Schema for the data that comes with the answer. */
  readonly schema?: object;
  /** The token names or groups that may answer. Default: anyone who may approve. */
  readonly approvers?: readonly string[];
  /** How many approvals it takes. Default: 1. */
  readonly quorum?: number;
  /** How many rejections it takes. Default: 1. */
  readonly rejectQuorum?: number;
  /** Whether the run's starter may approve. Default: true, unless there are `approvers`. */
  readonly allowSelf?: boolean;
  /** A tool call that tells the approvers. */
  readonly notify?: { readonly tool: string; readonly input?: unknown };
  /** How long to wait for an answer. Default: for ever. */
  readonly timeout?: Duration;
  /** What happens when that time is up. Default: `reject`. */
  readonly onTimeout?: "reject" | "approve" | "fail" | "escalate";
  /** Who is asked next, with `onTimeout: "escalate"`. */
  readonly escalateTo?: readonly string[];
}

/** The fields that a script's call and a graph's node share with a step in a file. */
export interface StepOptions {
  /** Tries again after a failure. Default: one attempt. */
  readonly retry?: RetryOptions;
  /** The limit on each attempt, not counting waits. Default: 10m for a tool. */
  readonly timeout?: Duration;
  /** What happens once the retries are used up. */
  readonly recovery?: RecoveryOptions;
  /** Holds it for an approval, or for a chain of them. */
  readonly interrupt?: InterruptOptions | readonly InterruptOptions[];
  /** The callee's `ctx.config`. For a workflow, it overrides the variables. */
  readonly config?: object;
  /** True fails an attempt that a crash cut off, rather than running it again. */
  readonly atMostOnce?: boolean;
  /** What it may spend, within the budgets around it. */
  readonly budget?: Budget;
}

/** A limit across runs. */
export interface LimitOptions {
  /** A template; each value of it is counted apart. */
  readonly key?: string;
  /** How many may execute at once. */
  readonly concurrency?: number;
  /** How many may start in a period, such as `10/s`. */
  readonly rate?: string;
}

/** The standard status that a refusal has over gRPC and HTTP. */
export type Status =
  | "cancelled"
  | "invalid_argument"
  | "deadline_exceeded"
  | "not_found"
  | "already_exists"
  | "permission_denied"
  | "resource_exhausted"
  | "failed_precondition"
  | "aborted"
  | "internal"
  | "unavailable"
  | "unauthenticated";

/** Every code that Regraft itself gives to a refusal or a failure. `docs/errors.md` explains each. */
export const catalogue = {
  invalid_request: "invalid_argument",
  invalid_config: "invalid_argument",
  invalid_workflow: "invalid_argument",
  invalid_plugin: "invalid_argument",
  invalid_mutation: "invalid_argument",
  invalid_input: "invalid_argument",
  invalid_output: "invalid_argument",
  invalid_answer: "invalid_argument",
  invalid_call: "invalid_argument",
  expression_failed: "invalid_argument",
  template_forbidden: "invalid_argument",
  cannot_pair: "invalid_argument",

  too_large: "resource_exhausted",
  too_deep: "resource_exhausted",
  too_many_nodes: "resource_exhausted",
  budget_exceeded: "resource_exhausted",
  repeat_exhausted: "resource_exhausted",

  unknown_workflow: "not_found",
  unknown_run: "not_found",
  unknown_node: "not_found",
  unknown_edge: "not_found",
  unknown_interrupt: "not_found",
  unknown_value: "not_found",
  unknown_token: "not_found",
  unknown_secret: "not_found",
  unknown_tool: "failed_precondition",
  unknown_dependency: "failed_precondition",

  duplicate_id: "already_exists",
  duplicate_edge: "already_exists",
  key_conflict: "already_exists",
  already_answered: "already_exists",

  cycle: "failed_precondition",
  has_dependents: "failed_precondition",
  not_an_ancestor: "failed_precondition",
  step_started: "failed_precondition",
  run_completed: "failed_precondition",
  wrong_state: "failed_precondition",
  interrupt_settled: "failed_precondition",
  unpriced: "failed_precondition",
  folder_locked: "failed_precondition",
  store_unreadable: "failed_precondition",
  version_conflict: "aborted",

  unauthenticated: "unauthenticated",
  forbidden: "permission_denied",
  gate_protected: "permission_denied",
  tool_not_allowed: "permission_denied",

  timeout: "deadline_exceeded",
  start_timeout: "deadline_exceeded",
  interrupt_timeout: "deadline_exceeded",
  cancelled: "cancelled",
  rejected: "aborted",
  tool_failed: "aborted",
  crashed: "aborted",
  stalled: "aborted",
  outcome_unknown: "aborted",
  diverged: "aborted",
  scheduler_failed: "aborted",

  unavailable: "unavailable",
  internal: "internal",
} as const satisfies Record<string, Status>;

export type ErrorCode = keyof typeof catalogue;

/** One fault in a file. `line` and `column` are from 1, and 0 when unknown. */
export interface Problem {
  readonly file: string;
  readonly line: number;
  readonly column: number;
  readonly message: string;
  readonly hint: string;
  readonly warning: boolean;
}

/** A refusal. Its message says what is wrong and, where known, what to do. */
export class RegraftError extends Error {
  override readonly name = "RegraftError";
  readonly code: ErrorCode;
  readonly problems: readonly Problem[];

  constructor(code: ErrorCode, message: string, options: { problems?: readonly Problem[]; cause?: unknown } = {}) {
    super(message, options);
    this.code = code;
    this.problems = options.problems ?? [];
  }
}

export function formatProblem({ file, line, column, message, hint, warning }: Problem): string {
  const place = [file, line, column].filter(Boolean).join(":");
  return `${place && `${place}  `}${warning ? "warning: " : ""}${message}${hint && `\n  ${hint}`}`;
}

/** The refusal of a file, with every problem in its message. */
export function refuseFile(code: ErrorCode, problems: readonly Problem[]): RegraftError {
  return new RegraftError(code, problems.map(formatProblem).join("\n"), { problems });
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

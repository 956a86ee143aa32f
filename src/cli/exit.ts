export const exit = {
  ok: 0,
  /** The run failed or was cancelled, or the request was refused. */
  failed: 1,
  /** Wrong usage, or an invalid file. */
  usage: 2,
  /** The run is unfinished, and will not move until somebody acts. */
  waiting: 3,
} as const;

/** Ends the command with a status, after its message if it has one. */
export class ExitError extends Error {
  readonly status: number;

  constructor(status: number, message = "") {
    super(message);
    this.status = status;
  }
}

export function usageError(message: string): ExitError {
  return new ExitError(exit.usage, message);
}

/** The code of a refusal, whether it came from the client, from this process or from the system. */
export function codeOf(error: unknown): string {
  return error instanceof Error && "code" in error && typeof error.code === "string" ? error.code : "";
}

const invalidFile = new Set(["invalid_workflow", "invalid_plugin", "invalid_mutation", "invalid_config"]);

export function statusOf(error: unknown): number {
  if (error instanceof ExitError) return error.status;
  return invalidFile.has(codeOf(error)) ? exit.usage : exit.failed;
}

export interface FailureDetails {
  readonly permanent?: boolean;
  readonly retryAfterMs?: number | undefined;
  readonly outcomeUnknown?: boolean;
  readonly output?: unknown;
}

export function failure(code: string, message: string, details: FailureDetails = {}): Error {
  return Object.assign(new Error(message), { code }, details);
}

/** A failure that no retry can mend. */
export function refusal(code: string, message: string): Error {
  return failure(code, message, { permanent: true });
}

/** The `code` of a system error, such as `ENOENT`. */
export function codeOf(error: unknown): string {
  return typeof error === "object" && error !== null && "code" in error ? String(error.code) : "";
}

/** The end of a message that shows what the other side said. Cutting the text could split a secret past masking. */
export function quoting(text: string, where: string): string {
  if (text.trim() === "") return "";
  return text.length <= 6000 ? `: ${text.trim()}` : `; see ${where} in the failure's output`;
}

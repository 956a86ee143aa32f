import type { Problem } from "../../model/errors.ts";

export interface Finding {
  /** `failed` is for what stops the daemon or a workflow, and `warning` for what may. */
  readonly status: "ok" | "skipped" | "warning" | "failed";
  /** Its lines after the first say what to do. */
  readonly message: string;
}

/** What the process that serves the folder says. */
export interface Holder {
  readonly daemon: boolean;
  readonly pid: number;
  readonly version: string;
  /** The names of its secrets, which include those of its own environment and credentials. */
  readonly secrets: readonly string[];
  /** Of its workflows and offers, among which are those that no file shows, such as its workers' tools. */
  readonly names: readonly string[];
  readonly problems: readonly Problem[];
}

export const ok = (message: string): Finding => ({ status: "ok", message });
export const skipped = (message: string): Finding => ({ status: "skipped", message });
export const warning = (message: string, fix: string): Finding => ({
  status: "warning",
  message: `${message}\n  ${fix}`,
});
export const failed = (message: string, fix: string): Finding => ({
  status: "failed",
  message: `${message}\n  ${fix}`,
});

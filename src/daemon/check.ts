import { checkApart, type CheckedFile, type Subject } from "../runtime/check.ts";
import { loadConfig } from "./config.ts";

export type { CheckedFile, Subject };

/** Checks files under the settings that a daemon in `dir` would have. It takes no lock. */
export function check(subjects: readonly Subject[], dir: string, env: NodeJS.ProcessEnv): Promise<CheckedFile[]> {
  return checkApart(subjects, loadConfig({ dir }, env));
}

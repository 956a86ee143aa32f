import path from "node:path";
import { messageOf, type Problem, RegraftError } from "../model/errors.ts";

/** A fault of a whole file. */
export function problemIn(file: string, message: string, hint: string, warning = false): Problem {
  return { file, line: 0, column: 0, message, hint, warning };
}

export const hasErrors = (problems: readonly Problem[]): boolean => problems.some(({ warning }) => !warning);

/** What a failure to load `file` says, with paths relative to the project folder. */
export function problemsOf(error: unknown, root: string, file: string): Problem[] {
  const given = error instanceof RegraftError ? error.problems : [];
  return (hasErrors(given) ? given : [problemIn(file, messageOf(error), "")]).map((problem) => ({
    ...problem,
    file: path.isAbsolute(problem.file) ? path.relative(root, problem.file) : problem.file || file,
    message: problem.message.replaceAll(`${root}${path.sep}`, ""),
  }));
}

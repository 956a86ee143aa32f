import { formatProblem, type Problem } from "../model/errors.ts";
import type { Io } from "./io.ts";
import type { Session } from "./session.ts";

export function noteProblems(io: Io, problems: readonly Problem[]): void {
  for (const problem of problems) io.note(formatProblem(problem), problem.warning ? "yellow" : undefined);
}

/** Makes a file that was saved a moment ago count, and gives the folders' problems. Another machine's files are its own. */
export async function reloadCatalog(session: Session): Promise<Problem[]> {
  if (session.server !== undefined) return [];
  const { problems } = await session.call((client) => client.admin.reloadCatalog({}));
  return problems;
}

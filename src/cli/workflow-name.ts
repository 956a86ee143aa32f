import fs from "node:fs";
import path from "node:path";
import type { ListWorkflowsResponse } from "../gen/regraft/v1/workflow_pb.ts";
import { type Problem, refuseFile } from "../model/errors.ts";
import { noteProblems, reloadCatalog } from "./catalog-problems.ts";
import { codeOf, usageError } from "./exit.ts";
import { isModule, unreadable } from "./files.ts";
import { allPages } from "./replies.ts";
import type { Session } from "./session.ts";

const mostProblems = 5;

export async function listWorkflows(session: Session): Promise<Pick<ListWorkflowsResponse, "workflows" | "problems">> {
  const problems: ListWorkflowsResponse["problems"] = [];
  const workflows = await allPages(async (pageToken) => {
    const reply = await session.call((client) => client.workflows.listWorkflows({ pageToken }));
    for (const problem of reply.problems) problems.push(problem);
    return [reply.workflows, reply.nextPageToken];
  });
  return { workflows, problems };
}

/** Code cannot be sent to the daemon, so a script or a graph is known by the id that it was loaded under. */
async function idOfModule(session: Session, file: string, errors: readonly Problem[]): Promise<string> {
  const real = await fs.promises.realpath(file).catch((error: unknown) => Promise.reject(unreadable(file, error)));
  const relative = path.relative(fs.realpathSync(session.dir), real);
  const own = errors.filter((problem) => problem.file === relative);
  if (own.length > 0) throw refuseFile("invalid_workflow", own);
  const found = (await listWorkflows(session)).workflows.find((workflow) => workflow.file === relative);
  if (found) return found.id;
  throw usageError(`${file} is not loaded: a script or a graph runs only from ${path.join(session.dir, "workflows")}`);
}

/** Calls `use` with the id that `name` stands for, once the folders are loaded as they are now. */
export async function withWorkflow<T>(session: Session, name: string, use: (id: string) => Promise<T>): Promise<T> {
  const errors = (await reloadCatalog(session)).filter(({ warning }) => !warning);
  const id = isModule(name) ? await idOfModule(session, name, errors) : name;
  const warn = (): void => {
    if (errors.length === 0) return;
    session.io.note("warning: some files are broken, so their last good versions, if any, are in use", "yellow");
    noteProblems(session.io, errors.slice(0, mostProblems));
    if (errors.length > mostProblems) session.io.note(`(\`${session.suggest("validate")}\` lists the rest)`);
  };
  try {
    const result = await use(id);
    warn();
    return result;
  } catch (error) {
    const own = errors.filter(({ file }) => file.startsWith("workflows") && path.parse(file).name === id);
    if (codeOf(error) === "unknown_workflow" && own.length > 0) throw refuseFile("invalid_workflow", own);
    warn();
    throw error;
  }
}

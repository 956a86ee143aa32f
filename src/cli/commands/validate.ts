import path from "node:path";
import { create, toJsonString } from "@bufbuild/protobuf";
import { ValidateWorkflowResponseSchema } from "../../gen/regraft/v1/workflow_pb.ts";
import { formatProblem } from "../../model/errors.ts";
import { checkPaths } from "../check.ts";
import { exit, usageError } from "../exit.ts";
import { count } from "../format/text.ts";
import type { Invocation } from "../invocation.ts";

export async function validate(invocation: Invocation, paths: string[]): Promise<number> {
  const { io, dir } = invocation;
  const files = await checkPaths(invocation, paths);
  if (files.length === 0) {
    throw usageError(`there are no workflow or plugin files in ${paths.join(", ") || path.join(dir, "workflows")}`);
  }
  const problems = files.flatMap((file) => file.problems);
  const errors = problems.filter(({ warning }) => !warning).length;
  if (invocation.json) {
    const reply = create(ValidateWorkflowResponseSchema, { valid: errors === 0, problems });
    await io.print(toJsonString(ValidateWorkflowResponseSchema, reply, { alwaysEmitImplicit: true }));
  } else {
    for (const problem of problems) await io.print(formatProblem(problem));
    const warnings = problems.length > errors ? `, ${count(problems.length - errors, "warning")}` : "";
    io.note(
      `Checked ${count(files.length, "file")}: ${errors > 0 ? count(errors, "problem") : "no problems"}${warnings}.`,
    );
  }
  return errors > 0 ? exit.usage : exit.ok;
}

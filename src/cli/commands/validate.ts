import fs from "node:fs";
import path from "node:path";
import { create, toJsonString } from "@bufbuild/protobuf";
import { fileProblem } from "../../definition/findings.ts";
import { ValidateWorkflowResponseSchema } from "../../gen/regraft/v1/workflow_pb.ts";
import { formatProblem, type Problem } from "../../model/errors.ts";
import { withChecker } from "../check.ts";
import { exit, usageError } from "../exit.ts";
import { isDocument, isModule, unreadable } from "../files.ts";
import { count } from "../format/text.ts";
import type { Invocation } from "../invocation.ts";

/** Private names, editors' leftovers, declarations, and what a package manager or a compiler reads. */
const passedOver = /^[_.#~]|\.d\.ts$|^(node_modules|package(-lock)?\.json|pnpm-lock\.yaml|[jt]sconfig\.json)$/;

const isFolder = (name: string): boolean => fs.statSync(name, { throwIfNoEntry: false })?.isDirectory() === true;

function entriesOf(folder: string): fs.Dirent[] {
  const entries = fs.readdirSync(folder, { withFileTypes: true }).filter(({ name }) => !passedOver.test(name));
  return entries.toSorted((a, b) => (a.name < b.name ? -1 : 1));
}

function workflowFiles(folder: string): string[] {
  return entriesOf(folder).flatMap((entry) => {
    const file = path.join(folder, entry.name);
    if (entry.isDirectory()) return workflowFiles(file);
    return isDocument(file) || isModule(file) ? [file] : [];
  });
}

function pluginFiles(folder: string): string[] {
  return entriesOf(folder).flatMap(({ name }) => {
    const file = path.join(folder, name);
    if (!isFolder(file)) return isModule(file) ? [file] : [];
    return ["ts", "js", "mjs"].map((type) => path.join(file, `index.${type}`)).find(fs.existsSync) ?? [];
  });
}

/** A project folder stands for its two folders. */
function filesAt(name: string, isProject = false): string[] {
  try {
    if (name === "-" || !fs.statSync(name).isDirectory()) return [name];
    const parts = ["workflows", "plugins"].map((part) => path.join(name, part)).filter(isFolder);
    if (isProject || parts.length > 0) return parts.flatMap((part) => filesIn(part));
    return filesIn(name);
  } catch (error) {
    throw unreadable(name, error);
  }
}

const filesIn = (folder: string): string[] =>
  path.basename(path.resolve(folder)) === "plugins" ? pluginFiles(folder) : workflowFiles(folder);

async function problemsOf(invocation: Invocation, files: readonly string[]): Promise<Problem[]> {
  const all: (readonly Problem[])[] = [];
  const holders = new Map<string, string>();
  await withChecker(invocation, async (check) => {
    for (const file of files) {
      const { claims, problems } = await check(file);
      all.push(problems);
      for (const claim of claims) {
        const holder = holders.get(claim);
        if (holder === undefined) holders.set(claim, file);
        else all.push([fileProblem(file, `${holder} has ${claim} too`, "change it in one of the two files")]);
      }
    }
  });
  return all.flat();
}

export async function validate(invocation: Invocation, paths: string[]): Promise<number> {
  const { io, dir } = invocation;
  const found =
    paths.length > 0 ? paths.flatMap((name) => filesAt(name)) : filesAt(path.relative(".", dir) || ".", true);
  const files = [...new Map(found.map((file) => [path.resolve(file), file])).values()];
  if (files.length === 0) {
    throw usageError(`there are no workflow or plugin files in ${paths.join(", ") || path.join(dir, "workflows")}`);
  }
  const problems = await problemsOf(invocation, files);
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

// Runs commands and daemons inside the test's process, at a fraction of the cost of starting one for each.
import { EventEmitter } from "node:events";
import { PassThrough, Writable } from "node:stream";
import { createIo } from "../../src/cli/io.ts";
import { runProgram } from "../../src/cli/program/index.ts";
import { serveProject } from "../api/served.ts";
import type { Options, Project, Result } from "../e2e/project.ts";

/** `start` and `spawn` still start processes, for the tests that need signals or a terminal. */
export interface InProcess extends Omit<Project, "serve"> {
  /** Gives the daemon's gRPC address. */
  serve(): Promise<{ grpc: string }>;
}

async function runCommand(project: Project, args: readonly string[], { env, stdin = "" }: Options): Promise<Result> {
  const seen = { stdout: "", stderr: "", text: "" };
  const sink = (name: "stdout" | "stderr") =>
    new Writable({
      decodeStrings: false,
      write(chunk, _encoding, done) {
        seen[name] += chunk;
        seen.text += chunk;
        done();
      },
    });
  const streams = { stdin: new PassThrough().end(stdin), stdout: sink("stdout"), stderr: sink("stderr") };
  const io = createIo(Object.assign(new EventEmitter(), streams, { env: { ...project.env, ...env } }) as never);
  const before = process.cwd();
  process.chdir(project.dir);
  try {
    const code = await runProgram(args, io);
    await io.flush();
    return { code, signal: null, ...seen };
  } finally {
    process.chdir(before);
  }
}

/** The commands of such a project share the process's current folder, so they must take turns. */
export function inProcess(project: Project): InProcess {
  project.cli = (args, options = {}) => runCommand(project, args, options);
  return { ...project, serve: async () => (await serveProject(project)).daemon };
}

import { fork } from "node:child_process";
import type { Problem } from "../model/errors.ts";
import { installedFile } from "../model/installation.ts";
import type { Definition } from "../model/workflow.ts";
import { fileProblem } from "./findings.ts";
import { sizeProblem, type FileLimits, type Source } from "./text/document.ts";
import { compileDefinition, readWorkflow, type WorkflowReading } from "./workflow.ts";

export interface ReadRequest {
  readonly source: Source;
  readonly limits: FileLimits;
}

export interface ReadReply {
  /** The definition's JSON text, which crosses between processes faster than its value. */
  readonly definition?: string;
  readonly problems: Problem[];
}

/** YAML of this length takes about as long to parse as a process takes to start. */
const longText = 128 * 1024;

/**
 * `readWorkflow`, with long text parsed and checked in a child process. A thread would not do: YAML's syntax tree is
 * many times the size of its text, and a thread that runs out of memory takes the daemon with it.
 */
export async function readWorkflowAsync(source: Source, limits: FileLimits): Promise<WorkflowReading> {
  if (!("text" in source) || source.text.length < longText || sizeProblem(source.text, source.file, limits)) {
    return readWorkflow(source, limits);
  }
  const { definition, problems } = await readElsewhere({ source, limits });
  if (definition === undefined) return { problems };
  const checked: Definition = JSON.parse(definition);
  return { workflow: compileDefinition(checked, limits), problems };
}

function readElsewhere(request: ReadRequest): Promise<ReadReply> {
  return new Promise((resolve, reject) => {
    const entry = installedFile("dist/definition/read.entry.js");
    const child = fork(entry, {
      execArgv: [],
      serialization: "advanced",
      stdio: ["ignore", "ignore", "ignore", "ipc"],
    });
    child.once("message", (reply: ReadReply) => {
      resolve(reply);
      child.disconnect();
    });
    child.on("error", reject);
    child.once("exit", (code, signal) => {
      const message = `the process that was reading the file ended with ${signal ?? `status ${code}`}`;
      const hint = "it may have run out of memory; JSON needs far less than YAML";
      resolve({ problems: [fileProblem(request.source.file, message, hint)] });
    });
    // A send fails only if the child has ended, which is reported above.
    child.send(request, () => {});
  });
}

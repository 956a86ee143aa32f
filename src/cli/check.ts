import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { fileProblem } from "../definition/findings.ts";
import { compileDefinition, readWorkflow } from "../definition/index.ts";
import type { Host } from "../host/host.ts";
import { systemClock } from "../model/clock.ts";
import { messageOf, type Problem, RegraftError } from "../model/errors.ts";
import type { Limits } from "../model/limits.ts";
import { silentLogger } from "../model/logger.ts";
import type { Workflow } from "../model/workflow.ts";
import { isModule, readSource } from "./files.ts";
import type { Invocation } from "./invocation.ts";

export interface Checked {
  /** Absent for a plugin, and for a file that cannot be used. */
  readonly workflow?: Workflow | undefined;
  /** The names that no other file may have, such as `the id "deploy"`. */
  readonly claims: readonly string[];
  readonly problems: readonly Problem[];
}

const ofWorkflow = (workflow: Workflow | undefined, problems: readonly Problem[]): Checked => ({
  workflow,
  claims: workflow ? [`the id "${workflow.id}"`] : [],
  problems,
});

async function checkModule(host: Host, file: string, limits: Limits): Promise<Checked> {
  try {
    const manifest = await host.inspect(await host.bundle(path.resolve(file)));
    if (manifest.kind === "workflow") return ofWorkflow(compileDefinition(manifest.definition, limits), []);
    const offers = manifest.offers.map(({ kind, name }) => `the ${kind} "${name}"`);
    return { claims: [`the plugin name "${manifest.name}"`, ...offers], problems: [] };
  } catch (error) {
    if (!(error instanceof RegraftError) || error.problems.length === 0) {
      return ofWorkflow(undefined, [fileProblem(file, messageOf(error), "")]);
    }
    // The problems of a definition cite the compiled document, which the author never sees.
    const place = (problem: Problem): Problem =>
      error.code === "invalid_workflow"
        ? { ...problem, file, line: 0, column: 0 }
        : { ...problem, file: path.isAbsolute(problem.file) ? path.relative(".", problem.file) : problem.file || file };
    return ofWorkflow(undefined, error.problems.map(place));
  }
}

/** Checks files without the data folder. Code is loaded in a child process, as the daemon loads it. */
export async function withChecker<T>(
  { dir, io }: Invocation,
  work: (check: (file: string) => Promise<Checked>) => Promise<T>,
): Promise<T> {
  const { loadConfig } = await import("../daemon/config.ts");
  const { limits, pluginConfig } = loadConfig({ dir }, io.env);
  let opening: Promise<{ host: Host; cacheDir: string }> | undefined;

  async function openHost(): Promise<{ host: Host; cacheDir: string }> {
    const { createHost } = await import("../host/create-host.ts");
    const cacheDir = fs.mkdtempSync(path.join(os.tmpdir(), "regraft-check-"));
    const host = createHost({
      cacheDir,
      workDir: dir,
      loadBundle: async () => undefined,
      secret(name) {
        throw new RegraftError("unknown_secret", `the secret ${name} is not at hand while files are checked`);
      },
      pluginConfig,
      limits,
      clock: systemClock,
      logger: silentLogger,
    });
    return { host, cacheDir };
  }

  try {
    return await work(async (file) => {
      if (isModule(file)) return checkModule((await (opening ??= openHost())).host, file, limits);
      const { workflow, problems } = readWorkflow(await readSource(io, file), limits);
      return ofWorkflow(workflow, problems);
    });
  } finally {
    const opened = await opening;
    await opened?.host.close();
    if (opened) fs.rmSync(opened.cacheDir, { recursive: true, force: true });
  }
}

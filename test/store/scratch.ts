import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import readline from "node:readline";
import { buildSync } from "esbuild";
import { onTestFinished } from "vitest";

const root = path.resolve(import.meta.dirname, "../..");

/** A folder that is removed when the test ends. */
export function scratchFolder(): string {
  const folder = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "store-")));
  onTestFinished(() => fs.rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export const modeOf = (file: string): number => fs.statSync(file).mode & 0o777;

export interface Program {
  readonly child: ChildProcessWithoutNullStreams;
  /** The next line of its output, or undefined at the end. */
  line(): Promise<string | undefined>;
  /** Its exit code, or the signal that ended it. */
  readonly ended: Promise<number | string | null>;
}

/** Runs TypeScript, whose imports are relative to the project, in a process of its own. */
export function runProgram(source: string): Program {
  const { outputFiles } = buildSync({
    stdin: { contents: source, loader: "ts", resolveDir: root },
    bundle: true,
    format: "esm",
    platform: "node",
    packages: "external",
    write: false,
  });
  const flags = ["--expose-gc", "--input-type=module", "--eval", outputFiles.at(0)!.text];
  const child = spawn(process.execPath, flags, { cwd: root });
  child.stderr.pipe(process.stderr);
  const ended = new Promise<number | string | null>((resolve) =>
    child.once("exit", (code, signal) => resolve(code ?? signal)),
  );
  const lines = readline.createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  onTestFinished(() => void child.kill("SIGKILL"));
  return { child, ended, line: async () => (await lines.next()).value };
}

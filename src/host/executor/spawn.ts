import fs from "node:fs";
import path from "node:path";
import { RegraftError } from "../../model/errors.ts";
import { checkOptions } from "../../sdk/file-spelling.ts";
import type { SpawnOptions, SpawnResult } from "../../sdk/plugin.ts";
import { whenDrained, type Group } from "../process/groups.ts";
import type { Surroundings } from "./context.ts";
import type { Execution } from "./execution.ts";

/** How long an aborted program has to tidy up. It is less than a call's grace, so that the call stops in time. */
const tidyMilliseconds = 1000;

/** `ctx.spawn`, for a call that works in `workDir`. */
export async function spawnFor(
  execution: Execution,
  command: readonly string[],
  options: SpawnOptions,
  { workDir, limits, groups }: Surroundings,
): Promise<SpawnResult> {
  if (execution.over) throw execution.reason;
  checkOptions(options, { of: "ctx.spawn", known: ["cwd", "env", "stdin"], code: "invalid_call" });
  const [program] = Array.isArray(command) && command.every((part) => typeof part === "string") ? command : [];
  if (!program) throw new RegraftError("invalid_call", 'ctx.spawn takes a list of strings, such as ["git", "status"]');
  const stdin = Buffer.from(options.stdin ?? "");
  const cwd = path.resolve(workDir, options.cwd ?? ".");
  checkRunnable(program, cwd, options.env?.PATH ?? process.env.PATH ?? "/usr/bin:/bin");

  const group = groups.start(command, { cwd, env: options.env, pipes: 3 });
  let running = true;
  // What it leaves in the background may serve the call's next program, so the group lasts as long as the call.
  execution.atEnd(() => {
    if (!running || !execution.aborted) return group.kill();
    group.terminate();
    const timer = setTimeout(() => group.kill(), tidyMilliseconds);
    return void group.leader.once("close", () => {
      clearTimeout(timer);
      group.kill();
    });
  });
  const result = await collect(group, stdin, program, limits.valueBytes).finally(() => (running = false));
  if (execution.over) throw execution.reason;
  return result;
}

function collect(group: Group, stdin: Buffer, program: string, mostBytes: number): Promise<SpawnResult> {
  const { leader } = group;
  return new Promise((resolve, reject) => {
    const stdout: Buffer[] = [];
    const stderr: Buffer[] = [];
    let bytes = 0;
    const keepIn = (chunks: Buffer[]) => (chunk: Buffer) => {
      bytes += chunk.length;
      if (bytes > mostBytes) group.kill();
      else chunks.push(chunk);
    };
    leader.on("error", reject);
    leader.stdout?.on("data", keepIn(stdout));
    leader.stderr?.on("data", keepIn(stderr));
    // A program need not read its input.
    leader.stdin?.on("error", () => {}).end(stdin);
    whenDrained(leader, (exitCode, signal) => {
      if (bytes > mostBytes) {
        const message = `${program} printed more than ${mostBytes} bytes (limits.value_bytes); have it write to a file`;
        return reject(new RegraftError("too_large", message));
      }
      return resolve({
        stdout: Buffer.concat(stdout).toString(),
        stderr: Buffer.concat(stderr).toString(),
        exitCode,
        signal,
      });
    });
  });
}

/** A group reports a program that cannot start only as an exit code, which the program itself might give too. */
function checkRunnable(program: string, cwd: string, searchPath: string): void {
  const refuse = (code: string, why: string): never => {
    throw Object.assign(new Error(`cannot run "${program}": ${why}`), { code });
  };
  if (!statOf(cwd)?.isDirectory()) refuse("ENOENT", `there is no folder ${cwd} to run it in`);
  const folders = program.includes("/") ? ["."] : searchPath.split(path.delimiter);
  let found: string | undefined;
  for (const file of folders.map((folder) => path.resolve(cwd, folder, program))) {
    const stats = statOf(file);
    if (!stats?.isFile()) continue;
    if (stats.mode & 0o111) return;
    found = file;
  }
  if (found) refuse("EACCES", `${found} is not executable; use chmod +x`);
  const advice = /\s/.test(program) ? "; give the program and each argument as separate items" : "";
  refuse("ENOENT", `it was not found ${program.includes("/") ? `from ${cwd}` : "on the PATH"}${advice}`);
}

function statOf(file: string): fs.Stats | undefined {
  return fs.existsSync(file) ? fs.statSync(file) : undefined;
}

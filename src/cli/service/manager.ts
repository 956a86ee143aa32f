import { spawnSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { codeOf, exit, ExitError, usageError } from "../exit.ts";
import { checkName, type ServiceOptions } from "./plan.ts";
import { signature } from "./unit.ts";

/** The service manager that a unit is for: the system's, the user's, or that of an image under `--root`. */
export interface Manager {
  readonly unit: string;
  readonly unitFile: string;
  /** What tells `systemctl` and its kin which manager is meant. */
  readonly flags: readonly string[];
  /** False for an image, in which nothing can be started. */
  readonly running: boolean;
  systemctl(...args: string[]): void;
}

export function runTool(program: string, args: readonly string[]): string {
  const { error, status, stdout, stderr } = spawnSync(program, args, { encoding: "utf8" });
  if (status === 0) return stdout.trim();
  const absent = "it is not installed; `regraft service print` needs no systemd";
  const cause = codeOf(error) === "ENOENT" ? absent : (error?.message ?? stderr.trim());
  throw new ExitError(exit.failed, `\`${[program, ...args].join(" ")}\` failed: ${cause}`);
}

export function findManager({ name, user, root }: ServiceOptions, env: NodeJS.ProcessEnv): Manager {
  if (user && root) throw usageError("--root is for a system unit; give --user or --root, not both");
  if (!user && !root && process.geteuid?.() !== 0) {
    throw new ExitError(exit.failed, "a system unit needs root; use sudo, or add --user for a unit of your own");
  }
  const unit = `${checkName(name)}.service`;
  const folder = user
    ? path.join(env.XDG_CONFIG_HOME || path.join(os.homedir(), ".config"), "systemd/user")
    : path.resolve(root || "/", "etc/systemd/system");
  const flags = user ? ["--user"] : root ? [`--root=${path.resolve(root)}`] : [];
  return {
    unit,
    unitFile: path.join(folder, unit),
    flags,
    running: !root,
    systemctl: (...args) => void runTool("systemctl", [...flags, ...args]),
  };
}

/** The text of a file that an install wrote, if there is one. Anybody else's is refused. */
export function readOwn(file: string): string | undefined {
  if (!fs.existsSync(file)) return undefined;
  const text = fs.readFileSync(file, "utf8");
  if (text.startsWith(signature)) return text;
  throw new ExitError(
    exit.failed,
    `${file} was not written by Regraft, and is left alone; move it away, or choose another --name`,
  );
}

export function writeOwn(file: string, text: string): void {
  readOwn(file);
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(`${file}.new`, text, { mode: 0o644, flush: true });
  fs.renameSync(`${file}.new`, file);
}

import fs from "node:fs";
import path from "node:path";
import { dataFolder } from "../../store/data-folder.ts";
import { exit, ExitError } from "../exit.ts";
import { type Manager, runTool, writeOwn } from "./manager.ts";
import { ownAccount, type Plan } from "./plan.ts";
import { signature } from "./unit.ts";

/** Makes Regraft's own account, if the unit runs as that. */
export function createAccount({ account }: Plan, { unitFile, flags }: Manager): void {
  if (account !== ownAccount) return;
  const file = path.resolve(unitFile, "../../../sysusers.d/regraft.conf");
  writeOwn(file, `${signature}\nu ${ownAccount} - "Regraft workflow daemon"\n`);
  runTool("systemd-sysusers", [...flags, file]);
}

/** The outermost part of a path that its mode closes to this user. */
function barrierTo(file: string, uid: number, groups: readonly number[]): string | undefined {
  const outer = file === "/" ? undefined : barrierTo(path.dirname(file), uid, groups);
  if (outer !== undefined || uid === 0) return outer;
  const stats = fs.statSync(file);
  const shift = stats.uid === uid ? 6 : groups.includes(stats.gid) ? 3 : 0;
  return (stats.mode >> shift) & (stats.isDirectory() ? 0o1 : 0o4) ? undefined : file;
}

/** Gives the account the data folder, once it is known to reach all else that it needs. */
export function admitAccount({ dir, node, command, readable }: Plan, account: string): void {
  const uid = Number(runTool("id", ["-u", account]));
  const groups = runTool("id", ["-G", account]).split(" ").map(Number);
  for (const file of [node, command, dir, ...readable]) {
    const barrier = barrierTo(file, uid, groups);
    if (barrier === undefined) continue;
    const fix = `move it, open ${barrier} to that account, or choose another with --account`;
    throw new ExitError(exit.failed, `the account ${account} cannot reach ${file}\n  ${fix}`);
  }
  const { root } = dataFolder(dir);
  fs.mkdirSync(root, { recursive: true, mode: 0o700 });
  if (fs.statSync(root).uid !== uid) runTool("chown", ["-R", `${account}:`, root]);
}

import fs from "node:fs";
import path from "node:path";
import { messageOf } from "../../model/errors.ts";
import { installedVersion } from "../../model/installation.ts";
import { inspectStore, isLocked } from "../../runtime/diagnose.ts";
import { dataFolder } from "../../store/data-folder.ts";
import { failed, type Finding, type Holder, ok, skipped, warning } from "./finding.ts";

const mebibyte = 2 ** 20;
const inMebibytes = (bytes: number): string => `${Math.round(bytes / mebibyte).toLocaleString("en")} MiB`;

function mayWrite(file: string): boolean {
  try {
    fs.accessSync(file, fs.constants.R_OK | fs.constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

export function checkPermissions(dir: string): Finding[] {
  const { root } = dataFolder(dir);
  const data = fs.statSync(root, { throwIfNoEntry: false });
  const inside = data && mayWrite(root) ? fs.readdirSync(root).map((name) => path.join(root, name)) : [];
  const closed = [data ? root : dir, ...inside].filter((file) => !mayWrite(file) && fs.existsSync(file));
  const findings = closed.map((file) =>
    failed(`this user cannot write to ${file}`, "run as the daemon's user, or give it to that user with chown"),
  );
  if (data && data.mode & 0o077) findings.push(warning(`${root} is open to other users`, "chmod 700 it"));
  for (const file of ["", "workflows", "plugins", "regraft.yaml"].map((name) => path.join(dir, name))) {
    if ((fs.statSync(file, { throwIfNoEntry: false })?.mode ?? 0) & 0o002) {
      findings.push(warning(`any user can change ${file}, and so run code as the daemon`, "chmod o-w it"));
    }
  }
  return findings.length > 0 ? findings : [ok(data ? `${root} is private and writable` : `${root} can be made`)];
}

export function checkHolder(dir: string, holder: Holder | undefined): Finding {
  if (!holder) {
    if (isLocked(dir))
      return failed(
        "a process holds the data folder, and does not answer",
        "it may be starting or stopping; its pid is in .regraft/regraft.pid",
      );
    return warning(
      "no daemon is running, so no trigger fires and no run goes on",
      "start its service, or `regraft serve`",
    );
  }
  const { daemon, pid, version } = holder;
  if (!daemon) return warning(`a command (pid ${pid}) holds the data folder`, "a daemon can start once it has ended");
  if (version === installedVersion()) return ok(`version ${version} is running, with pid ${pid}`);
  return warning(
    `the daemon (pid ${pid}) is version ${version}, and this command ${installedVersion()}`,
    "restart the daemon",
  );
}

/** A backup and a migration each need room for a copy of the store. */
export function judgeSpace(free: number, storeSize: number): Finding {
  const state = `${inMebibytes(free)} free, and the store takes ${inMebibytes(storeSize)}`;
  const fix = "free some space, or set retention in regraft.yaml";
  if (free < 64 * mebibyte) return failed(state, fix);
  return free < storeSize + 512 * mebibyte ? warning(state, fix) : ok(state);
}

export function checkSpace(dir: string): Finding {
  const { root, database } = dataFolder(dir);
  const { bavail, bsize } = fs.statfsSync(fs.existsSync(root) ? root : dir);
  return judgeSpace(bavail * bsize, fs.statSync(database, { throwIfNoEntry: false })?.size ?? 0);
}

export function checkStore(dir: string): Finding {
  const { database } = dataFolder(dir);
  if (!fs.statSync(database, { throwIfNoEntry: false })?.size) return skipped("there is no store yet");
  try {
    const { version, latest } = inspectStore(database);
    if (version === latest) return ok(`whole, at schema version ${version}`);
    return ok(`whole; the next start takes it from schema version ${version} to ${latest}`);
  } catch (error) {
    const message = messageOf(error);
    if (message.includes("\n")) return { status: "failed", message };
    return failed(
      message.includes(database) ? message : `${database}: ${message}`,
      "if it is damaged, stop the daemon and use `regraft restore`",
    );
  }
}

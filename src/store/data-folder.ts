import fs from "node:fs";
import path from "node:path";
import { messageOf, RegraftError } from "../model/errors.ts";
import { onProcessExit } from "./exit-hook.ts";
import { createPrivateFile, makePrivate, syncPath } from "./private-files.ts";
import { socketPath } from "./socket-path.ts";
import { tryLockFile } from "./sqlite/driver.ts";

export interface DataFolder {
  readonly root: string;
  readonly database: string;
  /** Always short enough to bind. If it lies outside `root`, reading it checks that its folder is private (`forbidden`). */
  readonly socket: string;
  readonly adminToken: string;
  readonly secrets: string;
  readonly cache: string;
}

export interface FolderLock {
  release(): Promise<void>;
}

/** Where the project in `dir` keeps its data. */
export function dataFolder(dir: string): DataFolder {
  const root = path.resolve(dir, ".regraft");
  return {
    root,
    database: path.join(root, "regraft.db"),
    get socket(): string {
      return socketPath(root);
    },
    adminToken: path.join(root, "admin.token"),
    secrets: path.join(root, "secrets"),
    cache: path.join(root, "cache"),
  };
}

/**
 * Makes the data folder and takes it for the caller alone, or throws `folder_locked`. The kernel holds the lock, so it
 * ends with the process and no child inherits it. Nothing else in this process may open `regraft.lock`.
 */
export async function lockDataFolder(dir: string): Promise<FolderLock> {
  const { root } = dataFolder(dir);
  const pidFile = path.join(root, "regraft.pid");
  const unlock = await takeFolder(root);
  if (!unlock) {
    throw new RegraftError(
      "folder_locked",
      `${root} is in use by ${describeHolder(pidFile)}\n  stop that process, or wait for it to finish`,
    );
  }
  // The pid only improves a refusal: a full disk must not keep anyone from opening the folder to delete runs.
  await fs.promises.writeFile(pidFile, `${process.pid}\n`, { mode: 0o600 }).catch(() => {});

  let held = true;
  const release = (): void => {
    if (!held) return;
    held = false;
    forgetExit();
    try {
      fs.rmSync(pidFile, { force: true });
    } finally {
      unlock();
    }
  };
  // The hook also keeps the lock from the garbage collector, should the caller drop the result.
  const forgetExit = onProcessExit(release);
  return { release: async () => release() };
}

async function takeFolder(root: string): Promise<(() => void) | undefined> {
  const lockFile = path.join(root, "regraft.lock");
  try {
    const created = fs.mkdirSync(root, { recursive: true, mode: 0o700 });
    if (created) await syncPath(path.dirname(created));
    makePrivate(root);
    createPrivateFile(path.join(root, ".gitignore"), "*\n");
    createPrivateFile(lockFile);
    return tryLockFile(lockFile);
  } catch (cause) {
    throw new RegraftError("unavailable", `cannot lock ${lockFile}: ${messageOf(cause)}`, { cause });
  }
}

function describeHolder(pidFile: string): string {
  try {
    const pid = Number(fs.readFileSync(pidFile, "utf8"));
    // The file may be that of a holder that was killed, which the new one has yet to replace.
    if (pid > 0 && process.kill(pid, 0)) return `another Regraft process (pid ${pid})`;
  } catch {
    // The refusal stands without a pid.
  }
  return "another Regraft process";
}

// What can be learnt of a project's data without holding its folder.
import fs from "node:fs";
import { dataFolder } from "../store/data-folder.ts";
import { createFileVault } from "../store/file-vault.ts";
import { tryLockFile } from "../store/sqlite/driver.ts";

export { inspectStore } from "../store/sqlite/inspect.ts";

/** Only trying the lock can tell, and that could turn a starting daemon away, so it is tried only if there is a pid file. */
export function isLocked(dir: string): boolean {
  const { root } = dataFolder(dir);
  if (!["regraft.pid", "regraft.lock"].every((name) => fs.existsSync(`${root}/${name}`))) return false;
  const unlock = tryLockFile(`${root}/regraft.lock`);
  unlock?.();
  return unlock === undefined;
}

export function secretNames(dir: string, env: NodeJS.ProcessEnv): string[] {
  return createFileVault({ folder: dataFolder(dir).secrets, env })
    .list()
    .map(({ name }) => name);
}

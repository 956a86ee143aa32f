import fs from "node:fs";
import { dataFolder } from "../store/data-folder.ts";
import { exit, ExitError } from "./exit.ts";

/** Under sudo, the owner of a data folder that is not root's. */
export function otherOwner(dir: string): { readonly uid: number; readonly gid: number } | undefined {
  if (process.geteuid?.() !== 0) return undefined;
  const data = fs.statSync(dataFolder(dir).root, { throwIfNoEntry: false });
  return data && data.uid !== 0 ? data : undefined;
}

/** Root would run the steps as root, and leave files that the folder's owner cannot open. */
export function refuseOthersData(dir: string): void {
  const owner = otherOwner(dir);
  if (!owner) return;
  const fix = `run this command as that user: sudo -u '#${owner.uid}' regraft …`;
  throw new ExitError(
    exit.failed,
    `root would have to open the data of ${dir} itself, and it belongs to another user\n  ${fix}`,
  );
}

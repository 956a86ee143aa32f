import fs from "node:fs";
import path from "node:path";
import { pipeline } from "node:stream/promises";
import type { Client } from "../../client/index.ts";
import { messageOf } from "../../model/errors.ts";
import { dataFolder } from "../../store/data-folder.ts";
import { exit, ExitError, usageError } from "../exit.ts";
import type { Invocation } from "../invocation.ts";
import { isUnavailable } from "../link.ts";
import { withSession } from "../session.ts";

const isFolder = (file: string): boolean => fs.statSync(file, { throwIfNoEntry: false })?.isDirectory() ?? false;

/** A folder gets a new name in it. The result is the real path, so that no link hides where it leads. */
function targetOf(given: string, { dir }: Invocation): string {
  const stamp = new Date().toISOString().replaceAll(/[-:]|\.\d+/g, "");
  const wanted = isFolder(given) || given.endsWith("/") ? path.join(given, `regraft-${stamp}.db`) : given;
  const folder = path.resolve(path.dirname(wanted));
  if (!isFolder(folder)) throw usageError(`there is no folder ${folder}; make it first`);
  const real = fs.realpathSync(folder);
  const { root } = dataFolder(dir);
  if (isFolder(root) && real === fs.realpathSync(root))
    throw usageError(`${root} is the daemon's own; put the backup somewhere else`);
  return path.join(real, path.basename(wanted));
}

function checkFree(file: string, force: boolean): void {
  const found = fs.lstatSync(file, { throwIfNoEntry: false });
  if (found && !found.isFile()) throw usageError(`${file} is not a plain file; give another name`);
  if (found && !force) throw new ExitError(exit.failed, `${file} exists; give another name, or --force to replace it`);
}

async function download(client: Client, file: string): Promise<void> {
  async function* chunks(): AsyncIterable<Uint8Array> {
    for await (const { chunk } of client.admin.backup({})) yield chunk;
  }
  try {
    await pipeline(chunks(), fs.createWriteStream(file, { flags: "wx", mode: 0o600, flush: true }));
  } catch (error) {
    throw isUnavailable(error) ? new ExitError(exit.failed, `no backup was written: ${error.message}`) : error;
  }
}

export async function backup(invocation: Invocation, given: string, { force = false }): Promise<void> {
  const { io, dir, server, json } = invocation;
  // An empty store, made on the spot in the wrong folder, would pass for a backup.
  if (server === undefined && !fs.existsSync(dataFolder(dir).database))
    throw usageError(`${dir} has no store to back up; check --dir and REGRAFT_DIR`);
  const file = targetOf(given, invocation);
  checkFree(file, force);
  const draft = `${file}.${process.pid}.partial`;
  try {
    await withSession(invocation, (session) => session.callOnce((client) => download(client, draft)));
    checkFree(file, force);
    fs.renameSync(draft, file);
    const folder = await fs.promises.open(path.dirname(file));
    await folder.sync().finally(() => folder.close());
  } catch (error) {
    if (!(error instanceof Error && "syscall" in error)) throw error;
    throw new ExitError(exit.failed, `cannot write ${file}: ${messageOf(error)}`);
  } finally {
    fs.rmSync(draft, { force: true });
  }
  const bytes = fs.statSync(file).size;
  if (json) return io.print(JSON.stringify({ file, bytes }));
  io.note(`Wrote ${file} (${(bytes / 1e6).toFixed(1)} MB). Secrets and admin.token are not in it.`);
}

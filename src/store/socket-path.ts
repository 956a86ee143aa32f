import fs from "node:fs";
import path from "node:path";
import { RegraftError } from "../model/errors.ts";
import { hashOf } from "../model/hash.ts";
import { hasCode } from "./private-files.ts";

/** `sun_path` holds 104 bytes on macOS and 108 on Linux, with the final NUL. */
const longestSocketPath = 103;

/**
 * The socket of a data folder: the same for every way of spelling its path. The default `shared` is not
 * `os.tmpdir()`, since a service and a shell often disagree about TMPDIR.
 */
export function socketPath(root: string, shared = "/tmp"): string {
  const real = realPath(root);
  const inside = path.join(real, "regraft.sock");
  if (Buffer.byteLength(inside) <= longestSocketPath) return inside;
  return path.join(userFolder(shared), `${hashOf(real).slice(0, 32)}.sock`);
}

/** Resolves the links in as much of the path as exists. */
function realPath(file: string): string {
  if (fs.existsSync(file)) return fs.realpathSync.native(file);
  return path.join(realPath(path.dirname(file)), path.basename(file));
}

/** Whoever controls this folder can act as the daemon or as its owner, so it must be this user's alone. */
function userFolder(shared: string): string {
  const user = process.geteuid?.();
  const folder = path.join(shared, `regraft-${user}`);
  try {
    fs.mkdirSync(folder, { mode: 0o700 });
  } catch (error) {
    if (!hasCode(error, "EEXIST")) throw error;
  }
  const found = fs.lstatSync(folder);
  if (found.isDirectory() && found.uid === user && (found.mode & 0o777) === 0o700) return folder;
  throw new RegraftError(
    "forbidden",
    `${folder} cannot hold the daemon's socket: it must be a folder of yours with mode 0700, and not a link\n` +
      "  remove it, or move the project to a shorter path",
  );
}

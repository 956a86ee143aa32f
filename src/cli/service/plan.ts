import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { loadConfig, stopMargin } from "../../daemon/config.ts";
import { installedFile } from "../../model/installation.ts";
import { dataFolder } from "../../store/data-folder.ts";
import { usageError } from "../exit.ts";

export interface ServiceOptions {
  readonly name: string;
  /** For the user's own service manager, not the system's. */
  readonly user?: boolean;
  readonly account?: string;
  /** Each is `NAME=FILE`. */
  readonly credential?: readonly string[];
  readonly writable?: readonly string[];
  readonly root?: string;
  readonly start?: boolean;
}

/** What a unit is written from. Paths are absolute, with their links resolved. */
export interface Plan {
  readonly name: string;
  /** Absent for a user unit. */
  readonly account: string | undefined;
  readonly dir: string;
  readonly socket: string;
  readonly node: string;
  readonly command: string;
  readonly credentials: readonly (readonly [name: string, file: string])[];
  readonly writable: readonly string[];
  /** The other files that the daemon reads. */
  readonly readable: readonly string[];
  readonly lowPort: boolean;
  readonly stopSeconds: number;
}

/** The account for a project that root owns. */
export const ownAccount = "regraft";

/** Under another program's name, the unit would hide that program's, and be given its folder in /var/lib. */
export function checkName(name: string): string {
  if (/^regraft(-[\w-]{1,64})?$/.test(name)) return name;
  throw usageError(
    `--name: ${JSON.stringify(name)} will not do; write "regraft-" and then letters, digits, "_" and "-"`,
  );
}

function checkAccount(account: string): string {
  if (/^[a-z_][\w.@-]*$/i.test(account)) return account;
  throw usageError(`--account: ${JSON.stringify(account)} is not a user's name`);
}

function existing(option: string, file: string): string {
  if (fs.existsSync(file)) return fs.realpathSync(file);
  throw usageError(`${option}: ${path.resolve(file)} does not exist`);
}

/** A link is kept, since whatever rotates the credential may point it elsewhere. */
function readCredential(text: string): [string, string] {
  const [, name, file] = /^(\w[\w.-]{0,127})=(.+)$/s.exec(text) ?? [];
  // The text is not quoted: it may be the secret itself.
  if (!name || !file) throw usageError("--credential takes NAME=FILE, where FILE holds the secret");
  if (!fs.existsSync(file))
    throw usageError(`--credential ${name}: there is no such file; give the path of one that holds the secret`);
  return [name, path.resolve(file)];
}

function ownerOf(dir: string): string {
  const { uid } = fs.statSync(dir);
  if (uid === 0) return ownAccount;
  const { status, stdout } = spawnSync("id", ["-nu", String(uid)], { encoding: "utf8" });
  if (status === 0) return stdout.trim();
  throw usageError(`${dir} belongs to the uid ${uid}, which has no account; name one with --account`);
}

export function planService(folder: string, options: ServiceOptions): Plan {
  if (options.user && options.account)
    throw usageError("a user unit runs as its user; give --user or --account, not both");
  // The service will not have this shell's variables.
  const config = loadConfig({ dir: folder }, {});
  const dir = fs.realpathSync(config.dir);
  return {
    name: checkName(options.name),
    account: options.user ? undefined : checkAccount(options.account ?? ownerOf(dir)),
    dir,
    socket: dataFolder(dir).socket,
    node: process.execPath,
    command: installedFile("dist/cli/main.js"),
    credentials: (options.credential ?? []).map(readCredential),
    writable: (options.writable ?? []).map((each) => existing("--writable", each)),
    readable: config.tls ? [existing("tls_cert", config.tls.cert), existing("tls_key", config.tls.key)] : [],
    lowPort: [config.grpc, config.http].some(({ port }) => port > 0 && port < 1024),
    stopSeconds: Math.ceil((config.stopGrace + stopMargin) / 1000),
  };
}

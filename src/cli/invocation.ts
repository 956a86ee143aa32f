import path from "node:path";
import type { Io } from "./io.ts";

export interface GlobalOptions {
  readonly dir?: string;
  readonly server?: string;
  readonly tls?: boolean;
  readonly tlsCa?: string;
  readonly json?: boolean;
}

/** What every command is given. */
export interface Invocation {
  readonly io: Io;
  /** The project folder, absolute. */
  readonly dir: string;
  readonly server: string | undefined;
  /** For `server`: whether to use TLS, and the file of the authority to trust, which implies it. */
  readonly tls: boolean;
  readonly tlsCa: string | undefined;
  readonly json: boolean;
  /** A command to suggest, which reaches the same project or server when it is pasted into a shell. */
  readonly suggest: (...words: string[]) => string;
}

const quote = (word: string): string => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

export function createInvocation(options: GlobalOptions, io: Io): Invocation {
  const flags = [
    ...(options.dir ? ["--dir", options.dir] : []),
    ...(options.server ? ["--server", options.server] : []),
    ...(options.tls ? ["--tls"] : []),
    ...(options.tlsCa ? ["--tls-ca", options.tlsCa] : []),
  ];
  return {
    io,
    dir: path.resolve(options.dir || io.env.REGRAFT_DIR || "."),
    server: options.server || undefined,
    tls: options.tls ?? /^(true|1)$/i.test(io.env.REGRAFT_TLS?.trim() ?? ""),
    tlsCa: options.tlsCa || io.env.REGRAFT_TLS_CA || undefined,
    json: options.json === true,
    suggest: (...words) => ["regraft", ...words, ...flags].map(quote).join(" "),
  };
}

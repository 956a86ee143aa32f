import { isUtf8 } from "node:buffer";
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { messageOf, RegraftError } from "../model/errors.ts";
import { keyVariables } from "../model/models.ts";
import { secretNamePattern } from "../model/trigger.ts";
import { hasCode, syncPath } from "./private-files.ts";
import type { Vault } from "./vault.ts";

const variablePrefix = "REGRAFT_SECRET_";
const shortestSecret = 8;

interface Source {
  read(name: string): string | undefined;
  names(): string[];
}

interface OwnSource extends Source {
  write(name: string, value: string): Promise<void>;
  remove(name: string): Promise<void>;
}

/** Secrets from `folder` (or memory), then systemd's credentials, then the environment. Nothing is cached. */
export function createFileVault({ folder, env }: { folder?: string | undefined; env: NodeJS.ProcessEnv }): Vault {
  const own = folder === undefined ? createMemorySource() : createFolderSource(folder);
  const credentials = env.CREDENTIALS_DIRECTORY;
  const sources = new Map<"file" | "credential" | "environment", Source>([["file", own]]);
  if (credentials) sources.set("credential", createFolderSource(credentials));
  sources.set("environment", createEnvironmentSource(env));

  const list: Vault["list"] = () => {
    const all = [...sources].flatMap(([origin, source]) => source.names().map((name) => ({ name, origin })));
    const winners = new Map(all.toReversed().map((secret) => [secret.name, secret]));
    return [...winners.values()]
      .filter(({ name }) => secretNamePattern.test(name))
      .toSorted((a, b) => (a.name < b.name ? -1 : 1));
  };

  return {
    list,
    get(name) {
      if (!secretNamePattern.test(name)) throw new RegraftError("unknown_secret", describeBadName(name));
      for (const source of sources.values()) {
        const value = source.read(name);
        if (value !== undefined) return maskable(name, value);
      }
      throw new RegraftError(
        "unknown_secret",
        `there is no secret "${name}"\n  set it with "regraft secrets set ${name}", or as ${variablePrefix}${name}`,
      );
    },
    async set(name, value) {
      if (!secretNamePattern.test(name)) throw new RegraftError("invalid_request", describeBadName(name));
      await own.write(name, maskable(name, value)).catch((cause: unknown) => {
        throw new RegraftError("unavailable", `cannot save secret "${name}": ${messageOf(cause)}`, { cause });
      });
    },
    async remove(name) {
      const origin = list().find((secret) => secret.name === name)?.origin;
      if (origin === "file") return own.remove(name);
      if (!origin) throw new RegraftError("unknown_secret", `there is no secret ${JSON.stringify(name)}`);
      const variable = variablePrefix + name in env ? variablePrefix + name : name;
      const place = origin === "credential" ? "the service's credentials" : `the variable ${variable}`;
      throw new RegraftError("unknown_secret", `secret "${name}" comes from ${place}\n  remove it there`);
    },
  };
}

function describeBadName(name: string): string {
  return `${JSON.stringify(name)} is not a secret's name\n  use up to 128 letters, digits, "_", "-" and ".", and start with neither of the last two`;
}

function maskable(name: string, value: string): string {
  if (value.length >= shortestSecret) return value;
  throw new RegraftError(
    "invalid_request",
    `secret "${name}" has fewer than ${shortestSecret} characters, so masking it would damage other data\n  use a longer one`,
  );
}

function createEnvironmentSource(env: NodeJS.ProcessEnv): Source {
  const read = (name: string): string | undefined =>
    env[variablePrefix + name] ?? ((keyVariables.includes(name) && env[name]) || undefined);
  const nameOf = (variable: string): string =>
    variable.startsWith(variablePrefix) ? variable.slice(variablePrefix.length) : variable;
  return {
    read,
    names: () =>
      Object.keys(env)
        .map(nameOf)
        .filter((name) => read(name) !== undefined),
  };
}

function createMemorySource(): OwnSource {
  const values = new Map<string, string>();
  return {
    read: (name) => values.get(name),
    names: () => [...values.keys()],
    write: async (name, value) => void values.set(name, value),
    remove: async (name) => void values.delete(name),
  };
}

/** A file for each secret. Its last line ending is not part of the secret, so `echo` or an editor can write one. */
function createFolderSource(folder: string): OwnSource {
  return {
    read(name) {
      const file = path.join(folder, name);
      const bytes = unlessAbsent(() => fs.readFileSync(file));
      if (!bytes) return undefined;
      if (isUtf8(bytes)) return new TextDecoder().decode(bytes).replace(/\r?\n$/, "");
      throw new RegraftError(
        "invalid_request",
        `${file} is not UTF-8 text\n  save it as UTF-8, or in base64 if it is binary`,
      );
    },
    names() {
      const entries = unlessAbsent(() => fs.readdirSync(folder, { withFileTypes: true })) ?? [];
      return entries.filter((entry) => !entry.isDirectory()).map((entry) => entry.name);
    },
    async write(name, value) {
      const created = await fs.promises.mkdir(folder, { recursive: true, mode: 0o700 });
      if (created) await syncPath(path.dirname(created));
      const draft = path.join(folder, `.${randomUUID()}`);
      // A lone LF after a final CR would be read back as one line ending.
      const text = value + (value.endsWith("\r") ? "\r\n" : "\n");
      try {
        await fs.promises.writeFile(draft, text, { flag: "wx", mode: 0o600, flush: true });
        await fs.promises.rename(draft, path.join(folder, name));
      } finally {
        await fs.promises.rm(draft, { force: true });
      }
      await syncPath(folder);
    },
    async remove(name) {
      await fs.promises.rm(path.join(folder, name), { force: true });
      await syncPath(folder);
    },
  };
}

function unlessAbsent<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (cause) {
    if (hasCode(cause, "ENOENT", "EISDIR")) return undefined;
    throw new RegraftError("unavailable", `cannot read secrets: ${messageOf(cause)}`, { cause });
  }
}

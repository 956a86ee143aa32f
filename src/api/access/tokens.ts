import { randomBytes } from "node:crypto";
import { owner } from "../../model/actor.ts";
import type { Clock } from "../../model/clock.ts";
import { RegraftError } from "../../model/errors.ts";
import { hashOf } from "../../model/hash.ts";
import { didYouMean } from "../../model/suggest.ts";
import type { Store } from "../../store/store.ts";
import { createGrant, type Grant, ownerGrant, type TokenGrant, type TokenInfo } from "./grant.ts";
import { admitToken, type TokenRequest } from "./token-rules.ts";

/** Tokens are stored as hashes, and checked from memory. */
export interface Tokens {
  /** The grant for the value of an `authorization` header. Throws `unauthenticated`. */
  authenticate(header: string | undefined): Grant;
  /** Gives the new token's value, which is not kept. */
  create(request: TokenRequest): Promise<string>;
  /** By name, the expired ones too. */
  list(): TokenInfo[];
  /** Also ends the token's open calls. */
  revoke(name: string): Promise<void>;
  close(): void;
}

export interface TokensOptions {
  readonly store: Pick<Store, "records" | "putRecord">;
  readonly clock: Clock;
  /** The value that acts as the owner, if one does. */
  readonly adminToken?: string | undefined;
}

interface TokenRecord {
  readonly hash: string;
  readonly token: TokenInfo;
}

const kind = "token";

/** 256 random bits, so that a plain hash is enough to store. The prefix lets secret scanners spot one. */
export function newTokenValue(): string {
  return `rg_${randomBytes(32).toString("base64url")}`;
}

export async function openTokens({ store, clock, adminToken }: TokensOptions): Promise<Tokens> {
  const adminHash = adminToken && hashOf(adminToken);
  const grants = new Map<string, TokenGrant>();
  const list = (): TokenInfo[] =>
    Array.from(grants.values(), ({ actor }) => actor).toSorted((a, b) => (a.name < b.name ? -1 : 1));

  /** Makes memory agree with the store, and gives each record's version. */
  async function load(): Promise<Map<string, number>> {
    const records = await store.records(kind);
    const stored = records.map(({ text }): TokenRecord => JSON.parse(text));
    const hashes = new Set(stored.map(({ hash }) => hash));
    for (const [hash, grant] of grants) {
      if (!hashes.has(hash) && grants.delete(hash)) grant.revoke();
    }
    for (const { hash, token } of stored) {
      if (!grants.has(hash)) grants.set(hash, createGrant(token, clock));
    }
    return new Map(records.map(({ key, version }) => [key, version]));
  }

  let latest: Promise<unknown> = load();
  await latest;

  /** Changes take turns, and each starts from the store: a write that failed may have happened all the same. */
  function change(key: string, textOf: (exists: boolean) => string | undefined): Promise<void> {
    const done = latest.then(async () => {
      const version = (await load()).get(key) ?? 0;
      const written = await store.putRecord({ kind, key, version, text: textOf(version > 0) });
      await load();
      if (!written) throw new RegraftError("version_conflict", `the token "${key}" changed meanwhile; try again`);
    });
    latest = done.catch(() => {});
    return done;
  }

  return {
    authenticate(header) {
      const value = /^bearer +(\S+) *$/i.exec(header ?? "")?.[1];
      if (value === undefined) {
        const fix =
          'send "authorization: Bearer <token>", with .regraft/admin.token or one from `regraft tokens create`';
        throw new RegraftError("unauthenticated", `this call needs a token: ${fix}`);
      }
      // Hashes are compared, so the time that takes says nothing about a value.
      const hash = hashOf(value);
      if (hash === adminHash) return ownerGrant;
      const grant = grants.get(hash);
      if (!grant) throw new RegraftError("unauthenticated", "the token is unknown here, or it was revoked");
      grant.check();
      return grant;
    },
    async create(request) {
      const value = newTokenValue();
      await change(request.name, () => {
        const record: TokenRecord = { hash: hashOf(value), token: admitToken(request, list(), clock.now()) };
        return JSON.stringify(record);
      });
      return value;
    },
    list,
    revoke: (name) =>
      change(name, (exists) => {
        if (exists) return undefined;
        if (name === owner.name) {
          const fix = "to replace it, delete .regraft/admin.token and restart the daemon";
          throw new RegraftError("invalid_request", `"${name}" cannot be revoked; ${fix}`);
        }
        const names = list().map((token) => token.name);
        throw new RegraftError("unknown_token", `there is no token "${name}"${didYouMean(name, names)}`);
      }),
    close() {
      for (const grant of grants.values()) grant.close();
    },
  };
}

import { type Actor, owner } from "../../model/actor.ts";
import type { Clock } from "../../model/clock.ts";
import { RegraftError } from "../../model/errors.ts";

/** A token without its value. */
export interface TokenInfo extends Actor {
  readonly createdAt?: number | undefined;
  readonly expiresAt?: number | undefined;
}

/** The right to make calls, for as long as it lasts. */
export interface Grant {
  readonly actor: TokenInfo;
  /** Calls `end` if the token expires or is revoked while a call is open. The result stops that. */
  hold(end: (reason: RegraftError) => void): () => void;
}

const nothing = (): void => {};

export const ownerGrant: Grant = { actor: owner, hold: () => nothing };

export interface TokenGrant extends Grant {
  /** Throws `unauthenticated` once the token has expired. */
  check(): void;
  revoke(): void;
  /** Drops the expiry timer. */
  close(): void;
}

export function createGrant(actor: TokenInfo, clock: Clock): TokenGrant {
  const { name, expiresAt = Infinity } = actor;
  const holders = new Set<(reason: RegraftError) => void>();
  const refusal = (what: string): RegraftError =>
    new RegraftError("unauthenticated", `the token "${name}" ${what}; ask for a new one`);
  const expired = (): RegraftError => refusal(`expired at ${new Date(expiresAt).toISOString()}`);
  const endAll = (reason: RegraftError): void => {
    for (const end of holders) end(reason);
    holders.clear();
  };
  const close = expiresAt === Infinity ? nothing : clock.at(expiresAt, () => endAll(expired()));
  return {
    actor,
    hold(end) {
      holders.add(end);
      return () => void holders.delete(end);
    },
    check() {
      if (clock.now() >= expiresAt) throw expired();
    },
    revoke() {
      close();
      endAll(refusal("was revoked"));
    },
    close,
  };
}

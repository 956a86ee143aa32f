import { type Actor, owner, type Scope, scopes } from "../../model/actor.ts";
import { parseDuration } from "../../model/duration.ts";
import { RegraftError } from "../../model/errors.ts";
import { didYouMean } from "../../model/suggest.ts";
import type { TokenInfo } from "./grant.ts";

export interface TokenRequest {
  readonly name: string;
  readonly scopes: readonly string[];
  readonly groups: readonly string[];
  /** A duration, or empty for never. */
  readonly expiresIn: string;
}

const century = 36_525 * 86_400_000;

const invalid = (message: string): RegraftError => new RegraftError("invalid_request", message);

/** Names that differ only in case would pass for each other in a record of who approved. */
const same = (a: string, b: string): boolean => a.toLowerCase() === b.toLowerCase();

function checkWord(word: string, what: string): void {
  if (!/^[A-Za-z0-9][\w.@+-]{0,127}$/.test(word)) {
    throw invalid(`${JSON.stringify(word)} cannot be ${what}: use up to 128 letters, digits and _ . @ + -`);
  }
  if (same(word, owner.name)) {
    throw invalid(`"${word}" cannot be ${what}: it is reserved for the socket and admin.token`);
  }
}

function toScope(word: string): Scope {
  const scope = scopes.find((known) => known === word);
  if (scope) return scope;
  throw invalid(`"${word}" is no scope${didYouMean(word, scopes)} (the scopes are ${scopes.join(", ")})`);
}

/** `approvers` matches a name or a group, so no word may be both. */
function checkClashes({ name, groups }: TokenRequest, others: readonly Actor[]): void {
  if (others.some((other) => same(other.name, name))) {
    throw new RegraftError("duplicate_id", `there is a token "${name}" already; revoke it first, or pick another name`);
  }
  const clash = (word: string): RegraftError =>
    invalid(`"${word}" would be both a token and a group, which approvers cannot tell apart; pick another name`);
  const allGroups = [...groups, ...others.flatMap((other) => other.groups)];
  if (allGroups.some((group) => same(group, name))) throw clash(name);
  for (const group of groups) {
    if (others.some((other) => same(other.name, group))) throw clash(group);
  }
}

function expiryOf(expiresIn: string, now: number): number | undefined {
  if (expiresIn === "") return undefined;
  const life = parseDuration(expiresIn);
  if (!life || life > century) throw invalid(`"${expiresIn}" is no expiry; write a duration such as 12h or 30d`);
  return now + Math.ceil(life);
}

/** The token that a request describes, if it may stand beside the others. */
export function admitToken(request: TokenRequest, others: readonly Actor[], now: number): TokenInfo {
  checkWord(request.name, "a token's name");
  if (request.groups.length > 100) throw invalid("a token can be in at most 100 groups");
  for (const group of request.groups) checkWord(group, "a group");
  if (request.scopes.length === 0) throw invalid(`a token needs at least one scope: ${scopes.join(", ")}`);
  const token = {
    name: request.name,
    scopes: [...new Set(request.scopes)].map(toScope),
    groups: [...new Set(request.groups)],
    createdAt: now,
    expiresAt: expiryOf(request.expiresIn, now),
  };
  checkClashes(request, others);
  return token;
}

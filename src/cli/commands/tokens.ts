import {
  CreateTokenResponseSchema,
  ListTokensResponseSchema,
  RevokeTokenResponseSchema,
} from "../../gen/regraft/v1/admin_pb.ts";
import { timeText } from "../format/words.ts";
import { confirm, printJson, printTable } from "../replies.ts";
import type { Session } from "../session.ts";

interface CreateOptions {
  readonly scope: string[];
  readonly group?: string[];
  readonly expiresIn?: string;
}

export async function create(session: Session, name: string, options: CreateOptions): Promise<void> {
  const request = { name, scopes: options.scope, groups: options.group, expiresIn: options.expiresIn };
  const reply = await session.callOnce((client) => client.admin.createToken(request));
  if (session.json) return printJson(session, CreateTokenResponseSchema, reply);
  session.io.note(`Only a hash of the token "${name}" is kept, so copy it now.`);
  return session.io.print(reply.token);
}

export async function list(session: Session): Promise<void> {
  const reply = await session.call((client) => client.admin.listTokens({}));
  if (session.json) return printJson(session, ListTokensResponseSchema, reply);
  const rows = reply.tokens.map(({ name, scopes, groups, createdAt, expiresAt }) => [
    name,
    scopes.join(" "),
    groups.join(" "),
    timeText(createdAt),
    timeText(expiresAt) || "never",
  ]);
  return printTable(session, ["NAME", "SCOPES", "GROUPS", "CREATED", "EXPIRES"], rows, "There are no tokens.");
}

export async function revoke(session: Session, name: string): Promise<void> {
  const reply = await session.callOnce((client) => client.admin.revokeToken({ name }));
  await confirm(session, RevokeTokenResponseSchema, reply, `Revoked the token "${name}".`);
}

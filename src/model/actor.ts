export const scopes = [
  "runs:read",
  "runs:write",
  "interrupts:answer",
  "workers:connect",
  "workflows:write",
  "admin",
] as const;

export type Scope = (typeof scopes)[number];

/** Who is acting: the holder of a token, or whoever can reach the data folder. */
export interface Actor {
  readonly name: string;
  readonly groups: readonly string[];
  readonly scopes: readonly Scope[];
}

/** The socket, `admin.token` and an embedding application are one voter, since whoever has one has the others. */
export const owner: Actor = { name: "admin", groups: [], scopes: ["admin"] };

export function may(actor: Actor, scope: Scope): boolean {
  return actor.scopes.includes(scope) || actor.scopes.includes("admin");
}

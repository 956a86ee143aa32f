import type { Offer } from "../model/calls.ts";
import { RegraftError } from "../model/errors.ts";
import type { Json } from "../model/json.ts";
import { standsFor } from "../model/tool-pattern.ts";
import type { Surroundings } from "./protocol.ts";
import { needsOffer } from "./requirements.ts";
import { authorOf, type Node } from "./state/node.ts";
import { principalOf } from "./state/terms.ts";

type Callee = Pick<Offer, "kind" | "name">;

const isIn = (list: readonly string[], callee: Callee): boolean => list.some((entry) => standsFor(entry, callee));

const calleeOf = ({ terms, step }: Node): Callee => ({ kind: terms ? "agent" : "tool", name: step.target.name });

/** These do nothing but ask a model, and what `llm` calls is checked in its turn. */
const needsNoLeave = ({ kind, name }: Callee): boolean => name === (kind === "tool" ? "model" : "llm");

/**
 * The list that forbids a call made beneath `first`, if any does. `allowed_tools` holds at any depth. `tools` does not
 * reach inside what it lists, which works with tools of its own.
 */
function listAgainst(first: Node | undefined, callee: Callee, inside: Node[] = []): string | undefined {
  for (let at = first; at; at = principalOf(at)) {
    const { tools, allowed_tools: allowed } = at.terms ?? {};
    if (allowed && !isIn(allowed, callee)) return `allowed_tools of "${at.path}"`;
    if (tools && ![callee, ...inside.map(calleeOf)].some((each) => isIn(tools, each))) return `tools of "${at.path}"`;
    if (at.pin && needsOffer(at.step.target)) inside.push(at);
  }
  return undefined;
}

/** Throws unless the agents around a node may make its call. A rule's notice is none of its own agent's calls. */
export function refuseUnlisted(node: Node, offer: Offer): void {
  const author = authorOf(node);
  const first = principalOf(author);
  const list = first && !needsNoLeave(offer) && listAgainst(first, offer, author === node ? [] : [author]);
  if (list) throw new RegraftError("tool_not_allowed", `"${offer.name}" is not in the ${list}, so it cannot be called`);
}

/** The answer to `ctx.tools()`: what the function may call. A function with a list is told of that list alone. */
export function toolsFor(around: Surroundings, call: Node): Json {
  const caller = call.scope.owner;
  const own = caller?.terms?.tools ?? caller?.terms?.allowed_tools;
  return around
    .offers()
    .filter((offer) => (own ? isIn(own, offer) : offer.kind === "tool") && !listAgainst(caller, offer))
    .map(({ kind, name, description, inputSchema = null }) => ({
      name,
      description,
      inputSchema,
      ...(kind === "agent" && { agent: true }),
    }));
}

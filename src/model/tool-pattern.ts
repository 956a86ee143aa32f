import type { Offer } from "./calls.ts";

/**
 * Whether an entry of an agent's `tools`, `allowed_tools` or `approve` stands for an offer. A `*` at its end stands for
 * the rest of a tool's name. An agent, and the `model` tool that agents think with, must be named in full.
 */
export function standsFor(entry: string, { kind, name }: Pick<Offer, "kind" | "name">): boolean {
  if (entry === name) return kind === "tool" || kind === "agent";
  return kind === "tool" && name !== "model" && entry.endsWith("*") && name.startsWith(entry.slice(0, -1));
}

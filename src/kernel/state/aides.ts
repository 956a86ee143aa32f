import { isObject, type Json, type JsonObject } from "../../model/json.ts";
import { hasEnded } from "../../model/views.ts";
import type { Node } from "./node.ts";

// An aide is a node that the kernel adds beside another, its subject, to do something for it. It has a recorded result,
// retries, a slot and the budgets around it as any node does, but it is no part of the graph and its failure is tolerated.

export const duties = ["worktree", "cleanup", "recovery"] as const;

/** To make an isolated agent's worktree, to clean that up afterwards, or to be a durable recovery handler. */
export type Duty = (typeof duties)[number];

export interface Errand {
  readonly duty: Duty;
  readonly subject: Node;
  readonly input: JsonObject;
}

/** A node's latest aide for each duty. A chain of replacements shares them. */
export type Aides = { [Each in Duty]?: Node | undefined };

/** The node that an aide serves now: its subject, or the one that has taken over from that. */
export function servedBy({ subject }: Errand): Node {
  let node = subject;
  while (node.replacedBy) node = node.replacedBy;
  return node;
}

/** Whether a node's clean-up has yet to end. */
export function awaitsCleanup({ aides }: Node): boolean {
  return aides?.cleanup !== undefined && !hasEnded(aides.cleanup.status);
}

/** Whether an aide is a recovery handler whose answer nobody waits for. */
export function isNeedless(node: Node): boolean {
  const subject = node.errand?.duty === "recovery" ? node.errand.subject : undefined;
  return subject !== undefined && (subject.wait?.reason !== "recovery" || subject.aides?.recovery !== node);
}

function textIn(output: Json | undefined, field: string): string | undefined {
  const value = isObject(output) ? output[field] : undefined;
  return typeof value === "string" ? value : undefined;
}

/** An isolated agent's worktree, once that is made. Its removal has the last word on which branch holds the work. */
export function worktreeOf({ aides }: Node): { path: string; branch: string; cwd: string } | undefined {
  const made = aides?.worktree?.output;
  const path = textIn(made, "path");
  if (path === undefined) return undefined;
  const branch = textIn(aides?.cleanup?.output, "branch") ?? textIn(made, "branch") ?? "";
  return { path, branch, cwd: textIn(made, "cwd") ?? path };
}

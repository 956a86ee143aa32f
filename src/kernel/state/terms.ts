import type { JsonObject } from "../../model/json.ts";
import type { ApprovalRule } from "../../model/workflow.ts";
import { worktreeOf } from "./aides.ts";
import type { Node } from "./node.ts";
import type { Library } from "./run.ts";

/** What an agent was started with, as `step.started` records it. It holds until the agent starts afresh. */
export type RecordedTerms = {
  /** For a profile, the function that runs. */
  readonly function?: string;
  /** The settings of its profiles, each laid over the one before, and all of them under the step's. */
  readonly profiles?: JsonObject[];
  /** What it may call itself. */
  readonly tools?: string[];
  /** What it, and everything beneath it, may call. */
  readonly allowed_tools?: string[];
  readonly cwd?: string;
  readonly max_cost_usd?: number;
};

export interface Terms extends RecordedTerms {
  /** The `approve` rules of its profiles. Those of the step are in the step. */
  readonly rules: readonly ApprovalRule[];
}

/** The node on whose behalf this one runs: the function that added it to the graph, or else its container. */
export function principalOf(node: Node): Node | undefined {
  return node.sponsor ?? node.scope.owner;
}

/** The folder of the agents at and around a node, from the project folder or absolute. Undefined if there are none. */
export function agentFolderOf(node: Node): string | undefined {
  let folder: string | undefined;
  for (let at: Node | undefined = node; at && !folder?.startsWith("/"); at = principalOf(at)) {
    const own = worktreeOf(at)?.cwd ?? (at.terms && (at.terms.cwd ?? "."));
    if (own) folder = `${own}/${folder ?? ""}`;
  }
  return folder;
}

export function rulesOfProfiles(library: Library, profiles: readonly JsonObject[] = []): ApprovalRule[] {
  return profiles.flatMap(({ approve = null }) => (approve === null ? [] : library.rules(approve, false)));
}

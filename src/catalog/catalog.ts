import type { Offer, OfferKind } from "../model/calls.ts";
import type { Problem } from "../model/errors.ts";
import type { JsonObject } from "../model/json.ts";
import type { Workflow } from "../model/workflow.ts";
import type { WorkerDesk } from "./remote-tools.ts";

/** Workflows and plugins by name. Whatever it hands out is in the store already, so that a run can keep it by hash. */
export interface Catalog {
  /** The version in use. */
  workflow(id: string): Workflow | undefined;
  offer(kind: OfferKind, name: string): Offer | undefined;
  /** Any version that was ever handed out. Throws `unknown_workflow`. */
  definition(hash: string): Promise<Workflow>;

  /** By id. */
  workflows(): WorkflowEntry[];
  /** Newest first; the latest 100. Throws `unknown_workflow`. */
  versions(id: string): Promise<WorkflowEntry[]>;
  /** By name, each with the offers of its that are in use. */
  plugins(): PluginEntry[];
  readonly workers: WorkerDesk;
  /** What is wrong in a folder now. */
  problems(kind: "workflow" | "plugin"): Problem[];

  /** Every problem of a definition. Unknown tools, agents and workflows are warnings. */
  validate(source: Source): Promise<Problem[]>;
  /** Stores a definition for one run, without giving it a name. Throws `invalid_workflow`. */
  pin(source: Source): Promise<Workflow>;
  /** Throws `invalid_workflow`, or `duplicate_id` if a file has that id. */
  register(source: Source): Promise<{ readonly entry: WorkflowEntry; readonly warnings: readonly Problem[] }>;
  /** Throws `unknown_workflow`, or `wrong_state` for one that comes from a file. */
  remove(id: string): Promise<void>;

  /** Resolves once the folders, as they are now, are loaded. It is cheap when nothing has changed. */
  rescan(): Promise<void>;
  /**
   * Waits for the MCP servers that a workflow may use to list their tools, and gives the failures of those that it
   * names. With `lacking`, those are asked again. With no `need`, it asks each that failed, and waits briefly for all.
   */
  awaitTools(need?: { readonly workflow: Workflow; readonly lacking: boolean }): Promise<Problem[]>;
  /** Calls `listener` after each change. The result stops that. */
  onChange(listener: (change: CatalogChange) => void): () => void;
  close(): Promise<void>;
}

/** YAML or JSON text, or the parsed document. Problems cite `file`, which is also the default id. */
export type Source = { readonly file: string } & ({ readonly text: string } | { readonly document: JsonObject });

export interface WorkflowEntry {
  readonly workflow: Workflow;
  /** Relative to the project folder; empty when it was registered. */
  readonly file: string;
  /** When this version was first seen. */
  readonly createdAt: number;
}

export interface PluginEntry {
  readonly name: string;
  /** Relative to the project folder; empty for a bundled or an adopted one. */
  readonly file: string;
  readonly code: string;
  readonly offers: readonly Offer[];
}

export interface CatalogChange {
  readonly type: "loaded" | "failed" | "removed";
  readonly kind: "workflow" | "plugin";
  readonly name: string;
  readonly file: string;
  readonly hash: string;
  readonly problems: readonly Problem[];
}

import type { Event } from "../gen/regraft/v1/event_pb.ts";
import type { Actor } from "../model/actor.ts";
import type {
  Consultation,
  Delivery,
  Fault,
  FunctionMessage,
  History,
  Lesson,
  Offer,
  OfferKind,
  Outcome,
  Reservation,
} from "../model/calls.ts";
import type { Json, JsonObject } from "../model/json.ts";
import type { Limits } from "../model/limits.ts";
import type { Budget, Usage, Workflow } from "../model/workflow.ts";

/** What the kernel may look up while it decides. Nothing here changes anything, and the fold uses none of it. */
export interface Surroundings {
  readonly limits: Limits;
  /** False while the daemon is stopping. */
  readonly mayStart: boolean;
  /** For tests: a function is run again from the top for every result. */
  readonly alwaysReplay: boolean;
  offer(kind: OfferKind, name: string): Offer | undefined;
  offers(): readonly Offer[];
  workflow(id: string): Workflow | undefined;
  workflowIds(): readonly string[];
  secret(name: string): string;
  remembered(memory: Memory): readonly Lesson[];
  interruptUrl(id: string): string;
}

/** One dispatch of one node. */
export interface DispatchId {
  readonly node: number;
  readonly dispatch: number;
}

/** Something that happened to a run, or that is asked of it. */
export type Command =
  /** Go on with whatever is due. */
  | { readonly type: "advance" }
  /** The run was read from its journal. Of the attempts that it shows as executing, only these still are, or have reported. */
  | { readonly type: "recover"; readonly alive: readonly DispatchId[]; readonly reports: readonly Report[] }
  /** The same with no attempt left, for a run whose decisions keep failing: it is paused, and nothing else is decided. */
  | { readonly type: "halt"; readonly message: string }
  | { readonly type: "catalogChanged" }
  | ({ readonly type: "ended"; readonly outcome: Outcome } & DispatchId)
  | ({ readonly type: "logged"; readonly level: string; readonly message: string } & DispatchId)
  | ({ readonly type: "queue"; readonly what: string | undefined } & DispatchId)
  | ({ readonly type: "said"; readonly messages: readonly FunctionMessage[] } & DispatchId)
  | ({ readonly type: "reserve"; readonly ticket: number; readonly reservation: Reservation } & DispatchId)
  | ({ readonly type: "charge"; readonly usage: Usage } & DispatchId)
  | { readonly type: "consulted"; readonly ticket: number; readonly answer: Json; readonly error?: string }
  /** A node, or with 0 the run, has its place under a limit. Under a rate, that counts `until` then. */
  | { readonly type: "permit"; readonly node: number; readonly key: string; readonly until: number | undefined }
  | { readonly type: "cancel"; readonly reason: string; readonly by: string }
  | { readonly type: "pause"; readonly by: string }
  | { readonly type: "resume"; readonly by: string; readonly latest: boolean; readonly budget: Budget | undefined }
  | { readonly type: "signal"; readonly name: string; readonly data: Json }
  | ({ readonly type: "answer"; readonly id: string; readonly actor: Actor } & GivenAnswer)
  | ({ readonly type: "mutate"; readonly scope: string; readonly expectedVersion: number | undefined } & GivenMutation);

/** What an attempt says. */
export type Report = Extract<Command, DispatchId>;

export interface GivenAnswer {
  readonly approved: boolean;
  readonly feedback: string;
  readonly data: Json | undefined;
}

export interface GivenMutation {
  readonly operations: Json;
  readonly by: string;
  readonly admin: boolean;
  /** The node of the function that makes it, if one does. */
  readonly sponsor?: number;
}

/** An attempt for the host. Its input and config hold real secrets, so it is never stored. */
export interface Dispatch extends DispatchId {
  readonly type: "dispatch";
  readonly code: string;
  readonly kind: "tool" | "agent" | "recovery" | "script" | "func" | "step";
  readonly name: string;
  readonly stepId: string;
  readonly attempt: number;
  readonly input: string;
  readonly config: JsonObject | undefined;
  readonly agentFolder: string | undefined;
  readonly secrets: readonly string[] | undefined;
  readonly lessons: readonly Lesson[] | undefined;
  readonly alone: boolean;
  /** True for a clean-up, which lets the run's aborted attempts stop first. */
  readonly cleansUp?: boolean;
  readonly history: History | undefined;
  readonly state: JsonObject | undefined;
  /** For an inline step, the node of its function. */
  readonly within: number | undefined;
}

/** Whose lessons are kept from run to run. */
export interface Memory {
  readonly workflow: string;
  readonly stepId: string;
}

/** What is to be done once a decision's events are on disk. */
export type Effect =
  | Dispatch
  | { readonly type: "abort"; readonly node: number; readonly reason: string }
  /** A script acts only through its calls, which follow in the journal, so it may have a result `early`: before the commit. */
  | ({ readonly type: "deliver"; readonly delivery: Delivery; readonly early: boolean } & DispatchId)
  | { readonly type: "consult"; readonly ticket: number; readonly question: Consultation }
  | { readonly type: "grant"; readonly ticket: number; readonly granted: Usage | Fault }
  | { readonly type: "remember"; readonly memory: Memory; readonly lesson: Lesson };

export interface Decision {
  readonly at: number;
  readonly events: Event[];
  readonly effects: Effect[];
}

import type { Consultation, Delivery, Fault, FunctionMessage, Outcome, Reservation } from "../model/calls.ts";
import type { Json } from "../model/json.ts";
import type { Usage } from "../model/workflow.ts";
import type { CallRequest } from "./host.ts";

/** What the daemon tells an executor, be that in this process, in a child or in a thread. `id` numbers a call. */
export type Command =
  /** `parent` is the function that an inline step belongs to. */
  | { readonly type: "call"; readonly id: number; readonly request: CallRequest; readonly parent?: number | undefined }
  | { readonly type: "consult"; readonly id: number; readonly question: Consultation }
  | { readonly type: "abort"; readonly id: number; readonly reason: string }
  | { readonly type: "deliver"; readonly id: number; readonly delivery: Delivery }
  | { readonly type: "answer"; readonly id: number; readonly ask: number; readonly answer: Answer };

/** What an executor tells the daemon. A call's last report is `ended`, or `stopped` if it was aborted first. */
export type Report =
  | { readonly type: "ended"; readonly id: number; readonly outcome: Outcome }
  | { readonly type: "stopped"; readonly id: number }
  | { readonly type: "log"; readonly id: number; readonly level: string; readonly message: string }
  | { readonly type: "progress"; readonly id: number; readonly message: string; readonly data: Json }
  /** The call waits its turn for `what` or, without that, no longer does. */
  | { readonly type: "queue"; readonly id: number; readonly what?: string }
  | { readonly type: "said"; readonly id: number; readonly messages: readonly FunctionMessage[] }
  | { readonly type: "charge"; readonly id: number; readonly usage: Usage }
  | { readonly type: "ask"; readonly id: number; readonly ask: number; readonly need: Need };

export type Need = { readonly secret: string } | { readonly reservation: Reservation };

export interface Answer {
  readonly secret?: string;
  readonly granted?: Usage;
  readonly fault?: Fault;
}

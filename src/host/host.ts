import type {
  Consultation,
  Delivery,
  FunctionMessage,
  History,
  Lesson,
  Offer,
  Outcome,
  Reservation,
} from "../model/calls.ts";
import type { Json, JsonObject } from "../model/json.ts";
import type { TraceContext } from "../model/trace-context.ts";
import type { Definition, Usage } from "../model/workflow.ts";

/** Runs user code. A version of a module is known by its `code`: the hash of its bundle, or the name of an adopted one. */
export interface Host {
  /** Bundles a user's file with the local files that it imports. Throws `invalid_plugin` with problems. */
  bundle(file: string): Promise<Built>;
  /** Loads a bundle in a child process, and says what it holds. Throws `invalid_plugin` with problems. */
  inspect(bundle: Bundle): Promise<Manifest>;
  /** The plugins that come with Regraft. They run in this process. */
  bundled(): Promise<{ readonly bundle: Bundle; readonly manifest: Manifest }[]>;
  /** Takes a plugin, script or graph that an embedding application made, to run in this process. Throws `invalid_plugin`. */
  adopt(module: unknown): Manifest;

  /**
   * Starts an attempt. It never throws, and never calls the listener synchronously. While an aborted attempt with the
   * same idempotency key is still executing, this one waits.
   */
  call(request: CallRequest, listener: CallListener): Call;
  /** Rejects with an error that says what the user's code did, also when it does not answer in time. */
  consult(question: Consultation): Promise<Json>;
  /** Starts a version's process ahead of a call that is sure to come. Resolves once it is starting, and never rejects. */
  warm(code: string): Promise<void>;
  /** A newer version is in use: this one's process ends once it has no calls. A pinned function can start it again. */
  retire(code: string): void;
  /** The engine is stopping: calls that only wait for a worker end as unsent, and workers are given no more. */
  drain(): void;
  /** Ends every process. Calls that are still executing report nothing more. */
  close(): Promise<void>;
}

/** One version of a user's module. It is stored as JSON text, whose hash is `code`. */
export interface Bundle {
  readonly code: string;
  readonly text: string;
}

export interface Built extends Bundle {
  /** The absolute paths of the files that went into it. */
  readonly inputs: readonly string[];
}

/** Plain JSON, so that it can be kept beside the bundle. */
export type Manifest =
  | { readonly kind: "plugin"; readonly code: string; readonly name: string; readonly offers: readonly Offer[] }
  | { readonly kind: "workflow"; readonly code: string; readonly definition: Definition };

export interface CallRequest {
  readonly code: string;
  /** A `script` is the module's `run`, and a `func` is a builder's node. A `step` goes through `Call.inline`. */
  readonly kind: "tool" | "agent" | "recovery" | "script" | "func" | "step";
  /** For a `step`, the key of the call. */
  readonly name: string;
  readonly runId: string;
  readonly stepId: string;
  readonly attempt: number;
  readonly idempotencyKey: string;
  /** JSON text. */
  readonly input: string;
  readonly config?: JsonObject | undefined;
  /** For an agent or a call beneath one, the folder to work in: absolute, or from the project folder. */
  readonly agentFolder?: string | undefined;
  readonly lessons?: readonly Lesson[] | undefined;
  /** The values of the secrets in `input` and `config`, to be masked in all that comes back. */
  readonly secrets?: readonly string[] | undefined;
  /** Run it in a process of its own, because it is suspected of crashing the shared one. */
  readonly alone?: boolean | undefined;
  /** Start it only once the run's aborted attempts have stopped, or have had their time to. */
  readonly cleansUp?: boolean | undefined;
  /** The attempt's place in a trace, to pass on to what it calls. */
  readonly trace?: TraceContext | undefined;
  /** For a durable function. */
  readonly history?: History | undefined;
  /** For a `func`: `input`, and its ancestors' results and writes. */
  readonly state?: JsonObject | undefined;
}

export interface CallListener {
  /** The last thing that a call reports. */
  ended(outcome: Outcome): void;
  /** Right after `ended`: whether the run took that outcome, once it is on disk. Rejects if it cannot be stored now. */
  stored(): Promise<boolean>;
  log(level: string, message: string): void;
  progress(message: string, data: Json): void;
  /** The call waits its turn for `what` or, without that, no longer does. */
  queue(what: string | undefined): void;
  /** What a durable function said in one turn of its event loop, in order. */
  said(messages: readonly FunctionMessage[]): void;
  /** Resolves with what was set aside, once that is on disk. Rejects with `budget_exceeded` or `unpriced`. */
  reserve(reservation: Reservation): Promise<Usage>;
  /** Charges real usage, and releases the call's reservation. */
  charge(usage: Usage): void;
}

export interface Call {
  /** Aborts the attempt's signal and ends its child processes; one that does not stop is killed. It reports nothing more. */
  abort(reason: string): void;
  /** Gives a durable function the result of a call. */
  deliver(delivery: Delivery): void;
  /** Starts an attempt at one of this function's inline steps, as soon as the function has reached it. */
  inline(request: CallRequest, listener: CallListener): Call;
}

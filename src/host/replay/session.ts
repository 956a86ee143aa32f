import type { CallSpec, Delivery, Fault, FunctionMessage } from "../../model/calls.ts";
import { RegraftError } from "../../model/errors.ts";
import { canonicalText, type Json, type JsonObject, toText, type ValueLimits } from "../../model/json.ts";
import type { CallKind } from "../../model/workflow.ts";
import { type Branch, type Branches, momentOf } from "./branch.ts";
import { createKeys, type NextKey } from "./keys.ts";
import type { Ledger } from "./ledger.ts";
import { readInput } from "./secret-ref.ts";

export interface Request<Result> {
  readonly kind: CallKind;
  readonly name: string;
  readonly input?: unknown;
  readonly label?: string | undefined;
  readonly phase?: string | undefined;
  readonly options?: JsonObject | undefined;
  /** The `ctx` function that the user called. A failure's stack begins at its caller. */
  readonly entry: (...args: never[]) => unknown;
  /** Makes the result from a delivery that has no fault, given a copy of its output. */
  readonly read: (output: Json, delivery: Delivery, fail: (fault: Fault) => never) => Result | Promise<Result>;
  /** Told the call's key before anything is sent. What it returns is called when the result comes. */
  readonly keyed?: (key: string) => () => void;
}

type Unkeyed<Message> = Message extends { key: string } ? Omit<Message, "key"> : never;

/** What the `ctx` calls of one execution are made from. */
export interface Session {
  readonly branches: Branches;
  readonly nextKey: NextKey;
  /** The calling branch. Throws if that is the code of a step. */
  enter(member: string): Branch;
  call<Result>(branch: Branch, request: Request<Result>): Promise<Result>;
  say(branch: Branch, message: Unkeyed<Exclude<FunctionMessage, { type: "call" }>>): void;
  /** Moves a branch on to a new time and budget. */
  advance(branch: Branch, to: Pick<Delivery, "at" | "budget">): void;
}

interface SessionOptions {
  readonly limits: ValueLimits;
  readonly branches: Branches;
  readonly ledger: Ledger;
  readonly wake: () => void;
}

export function createSession({ limits, branches, ledger, wake }: SessionOptions): Session {
  const nextKey = createKeys();
  let order = 0;

  const advance: Session["advance"] = (branch, { at, budget }) => {
    branch.moment = { order: ++order, at: Math.max(at, momentOf(branch).at), budget };
  };

  const call = <Result>(branch: Branch, request: Request<Result>): Promise<Result> => {
    const { kind, name, label, options, phase = branch.phase } = request;
    const what = `the input of ${kind} "${name}"`;
    const { input, secrets } = readInput(request.input, what, limits);
    // Config, schema and secrets change the result as much as the input does, so new code that changes one runs the call.
    const places = secrets.map((place) => JSON.stringify(place)).toSorted();
    const parts = [input, options?.config ?? null, options?.output_schema ?? null].map(orderedText);
    const content = `[${JSON.stringify(name)},${parts.join(",")},${JSON.stringify(places)}]`;
    if (content.length * 3 > limits.valueBytes) toText(input, what, limits);
    const key = nextKey(branch.position, kind, content);
    const spec: CallSpec = {
      kind,
      name,
      ...(label !== undefined && { label }),
      ...(phase !== undefined && { phase }),
      ...(options && Object.keys(options).length > 0 && { options }),
      ...(secrets.length > 0 && { secrets }),
    };
    const site: { stack?: string } = {};
    // A stack is a quarter of the cost of replaying a call. Only an agent's schema can refuse a recorded success.
    if (kind === "agent" || !ledger.succeeded(key)) Error.captureStackTrace(site, request.entry);
    const release = request.keyed?.(key);
    return unwatched(
      new Promise<Result>((resolve, reject) => {
        ledger.call({ type: "call", key, call: spec, input }, (delivery) => {
          release?.();
          advance(branch, delivery);
          const fail = (fault: Fault): never => {
            const { worktree } = delivery;
            throw Object.assign(errorOf(fault, site.stack), worktree && { worktree: { ...worktree } });
          };
          try {
            resolve(delivery.fault ? fail(delivery.fault) : request.read(fresh(delivery.output), delivery, fail));
          } catch (error) {
            reject(error);
          }
        });
        wake();
      }),
    );
  };

  return {
    branches,
    nextKey,
    advance,
    call,
    enter(member) {
      const branch = branches.current();
      if (branch.step === undefined) return branch;
      throw new RegraftError(
        "invalid_call",
        `ctx.${member} was called inside step "${branch.step}", whose code is skipped on replay; move the call out of the step, or use the context that the step's function is given`,
      );
    },
    say(branch, message) {
      const content = JSON.stringify(message.type === "spend" ? message.usage : [message.kind, message.message]);
      ledger.say({ ...message, key: nextKey(branch.position, message.type, content) });
      wake();
    },
  };
}

/** A call that nobody awaits may fail without that being an unhandled rejection. */
export function unwatched<T>(promise: Promise<T>): Promise<T> {
  promise.catch(() => undefined);
  return promise;
}

function orderedText(value: Json): string {
  return typeof value === "object" && value !== null ? canonicalText(value) : JSON.stringify(value);
}

function fresh(value: Json): Json {
  return typeof value === "object" && value !== null ? structuredClone(value) : value;
}

/** The stack is the user's call, followed by where the callee failed. */
function errorOf({ message, stack, output = null, ...fields }: Fault, site = ""): Error {
  const frames = site.includes("\n") ? site.slice(site.indexOf("\n")) : "";
  return Object.assign(new Error(message), fields, {
    output: fresh(output),
    stack: `Error: ${message}${frames}${stack ? `\nCaused by: ${stack}` : ""}`,
  });
}

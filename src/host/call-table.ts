import type { Consultation, Outcome } from "../model/calls.ts";
import { faultOf } from "./executor/fault.ts";
import type { Call, CallListener, CallRequest } from "./host.ts";
import type { KeyLocks } from "./key-locks.ts";
import type { Answer, Command, Need, Report } from "./protocol.ts";

/** Where a version of a module runs. */
export interface Runner {
  call(request: CallRequest, listener: CallListener): Call;
  consult(question: Consultation, ended: (outcome: Outcome) => void): Pick<Call, "abort">;
  close(): Promise<void>;
}

/** The daemon's side of one executor: the calls that it has, and who listens to each. */
export interface CallTable extends Omit<Runner, "close"> {
  receive(report: Report): void;
  /** Aborted calls count until they have stopped. */
  size(): number;
  /** Whether ending the executor now would waste work. A function that has made calls is replayed, so it would not. */
  isWorking(): boolean;
  /** From now on, inline steps are kept back, to be lost with their functions. */
  withhold(): void;
  /** From now on, calls report nothing. Consultations still end, since a promise waits for each. */
  silence(): void;
  /** The executor is gone. */
  endAll(outcomeOf: (id: number) => Outcome): void;
}

export interface CallTableOptions {
  readonly locks: KeyLocks;
  readonly grace: number;
  readonly send: (command: Command) => void;
  readonly secret: (name: string) => string;
  /** An aborted call has not stopped within the grace. */
  readonly overdue: (what: string, id: number, durable: boolean) => void;
  /** `size` or `isWorking` may have changed. */
  readonly changed: () => void;
}

interface Entry {
  readonly ended: (outcome: Outcome) => void;
  /** Absent for a consultation. */
  readonly request?: CallRequest;
  readonly listener?: CallListener;
  working: boolean;
  /** Set once it is aborted. */
  onStopped?: () => void;
}

/** A call that never starts and never reports. */
export const inert: Call = { abort() {}, deliver() {}, inline: () => inert };

export function createCallTable({ locks, grace, send, secret, overdue, changed }: CallTableOptions): CallTable {
  const entries = new Map<number, Entry>();
  let lastId = 0;
  let withholding = false;
  let silent = false;

  const isLive = (id: number): boolean => entries.has(id) && !entries.get(id)?.onStopped;

  function add(entry: Entry): number {
    entries.set(++lastId, entry);
    changed();
    return lastId;
  }

  function call(request: CallRequest, listener: CallListener, parent?: number): Call {
    if (silent) return inert;
    if (parent !== undefined && !isLive(parent)) return orphan(listener);
    const working = !withholding && !request.history?.calls.length;
    const id = add({ ended: (outcome) => listener.ended(outcome), request, listener, working });
    if (!withholding) send({ type: "call", id, request, parent });
    return {
      abort: (reason) => abort(id, reason),
      deliver(delivery) {
        if (isLive(id)) send({ type: "deliver", id, delivery });
      },
      inline: (step, stepListener) => locks.whenFree(step.idempotencyKey, () => call(step, stepListener, id)),
    };
  }

  function orphan(listener: CallListener): Call {
    const outcome = { kind: "lost", crashed: false, message: "the step's function is no longer executing" } as const;
    const pending = setImmediate(() => silent || listener.ended(outcome));
    return { ...inert, abort: () => clearImmediate(pending) };
  }

  function abort(id: number, reason: string): void {
    const entry = entries.get(id);
    if (!entry || entry.onStopped) return;
    const { request } = entry;
    const release = request && locks.hold(request.idempotencyKey);
    const what = request ? `step "${request.stepId}"` : "a consultation";
    // A clean-up waits for the call to stop, but no longer than its grace.
    const releaseRun = request && locks.hold(request.runId);
    const timer = setTimeout(() => {
      overdue(what, id, request?.history !== undefined);
      releaseRun?.();
    }, grace).unref();
    entry.working = false;
    entry.onStopped = () => {
      clearTimeout(timer);
      release?.();
      releaseRun?.();
    };
    send({ type: "abort", id, reason });
    changed();
  }

  function end(id: number, entry: Entry, outcome?: Outcome): void {
    entries.delete(id);
    if (entry.onStopped) entry.onStopped();
    else if (outcome && !(silent && entry.request)) entry.ended(outcome);
    changed();
  }

  async function provide(need: Need, listener: CallListener): Promise<Answer> {
    try {
      return "secret" in need ? { secret: secret(need.secret) } : { granted: await listener.reserve(need.reservation) };
    } catch (error) {
      return { fault: faultOf(error) };
    }
  }

  function receive(report: Report): void {
    const { id } = report;
    const entry = entries.get(id);
    if (!entry) return;
    if (report.type === "ended") return end(id, entry, report.outcome);
    if (report.type === "stopped") return end(id, entry);
    const { listener } = entry;
    if (!listener || entry.onStopped || silent) return;
    switch (report.type) {
      case "log":
        return listener.log(report.level, report.message);
      case "progress":
        return listener.progress(report.message, report.data);
      case "queue":
        return listener.queue(report.what);
      case "charge":
        return listener.charge(report.usage);
      case "ask":
        return void provide(report.need, listener).then((answer) => {
          if (isLive(id)) send({ type: "answer", id, ask: report.ask, answer });
        });
      case "said":
        entry.working &&= !report.messages.some((message) => message.type === "call");
        listener.said(report.messages);
        return changed();
    }
  }

  return {
    call: (request, listener) => call(request, listener),
    consult(question, ended) {
      const id = add({ ended, working: true });
      send({ type: "consult", id, question });
      return { abort: (reason) => abort(id, reason) };
    },
    receive,
    size: () => entries.size,
    isWorking() {
      for (const entry of entries.values()) if (entry.working) return true;
      return false;
    },
    withhold: () => void (withholding = true),
    silence: () => void (silent = true),
    endAll(outcomeOf) {
      withholding = true;
      for (const [id, entry] of entries) end(id, entry, outcomeOf(id));
    },
  };
}

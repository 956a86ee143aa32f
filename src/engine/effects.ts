import type { CallListener, Host } from "../host/host.ts";
import type { Command, Dispatch, Effect, Report } from "../kernel/protocol.ts";
import type { Fault } from "../model/calls.ts";
import { messageOf, RegraftError } from "../model/errors.ts";
import type { Usage } from "../model/workflow.ts";
import type { LessonBook } from "./lesson-book.ts";
import type { Observer } from "./observer.ts";
import type { Attempt, Resident, Waiter } from "./resident.ts";
import type { Subscribers } from "./subscribers.ts";

/** Carries out what the kernel has decided, and brings back what comes of it as commands. */
export interface Performer {
  perform(resident: Resident, effect: Effect): void;
  /** Ends a run's attempts: all of them, or those that `which` picks. */
  abortAll(resident: Resident, reason: string, which?: (attempt: Attempt) => boolean): void;
  /** Asks again for the reservations that a run had not answered when it was read again. */
  reserveAgain(resident: Resident): void;
}

interface Dependencies {
  readonly host: Host;
  readonly lessons: LessonBook;
  readonly subscribers: Subscribers;
  readonly observers: readonly Observer[];
  report(resident: Resident, command: Command, reports?: readonly Report[]): void;
  durable(resident: Resident): Promise<void>;
}

interface Reserving extends Waiter<Usage> {
  readonly resident: Resident;
  readonly request: Report;
}

/** Whether the run is waiting for what comes of that dispatch. */
export function awaits({ run }: Resident, node: number, dispatch: number): boolean {
  const current = run.nodes[node - 1];
  return current?.dispatch === dispatch && run.dispatched.has(current);
}

export function createPerformer({ host, lessons, subscribers, observers, report, durable }: Dependencies): Performer {
  const reservations = new Map<number, Reserving>();
  let tickets = 0;

  function dropReservations(resident: Resident, node: number, reason: string): void {
    for (const [ticket, waiter] of reservations) {
      if (waiter.resident !== resident || waiter.request.node !== node) continue;
      reservations.delete(ticket);
      waiter.reject(new RegraftError("unavailable", reason));
    }
  }

  function listenerFor(resident: Resident, { node, dispatch, stepId, history }: Dispatch): CallListener {
    // What a durable function reports, its replay reports again.
    const tell = (what: Report): void => report(resident, what, history ? undefined : [what]);
    let taken = false;
    return {
      ended(outcome) {
        taken = awaits(resident, node, dispatch);
        if (resident.attempts.get(node)?.dispatch === dispatch) resident.attempts.delete(node);
        if (reservations.size > 0) dropReservations(resident, node, "the call has ended");
        tell({ type: "ended", node, dispatch, outcome });
      },
      async stored() {
        if (!resident.present || resident.setback)
          throw new RegraftError("unavailable", `run ${resident.id} cannot be written now; try again shortly`);
        await durable(resident);
        return taken;
      },
      log: (level, message) => tell({ type: "logged", node, dispatch, level, message }),
      progress: (message, data) => subscribers.progress(resident.id, { node, stepId, message, data }),
      queue: (what) => tell({ type: "queue", node, dispatch, what }),
      said: (messages) => report(resident, { type: "said", node, dispatch, messages }),
      charge: (usage) => tell({ type: "charge", node, dispatch, usage }),
      reserve: (reservation) =>
        new Promise((resolve, reject) => {
          const request: Report = { type: "reserve", node, dispatch, ticket: ++tickets, reservation };
          reservations.set(tickets, { resident, request, resolve, reject });
          report(resident, request);
        }),
    };
  }

  function start(resident: Resident, effect: Dispatch): void {
    const { node, dispatch, within, history } = effect;
    const runId = resident.id;
    const trace = resident.timeline.placeOf(resident.run, node, observers);
    // A spread into a new object would be the largest single cost of a call here.
    const request = Object.assign(effect, { runId, idempotencyKey: `${runId}:${node}`, trace });
    const listener = listenerFor(resident, effect);
    const call =
      within === undefined
        ? host.call(request, listener)
        : resident.attempts.get(within)?.call.inline(request, listener);
    if (call)
      resident.attempts.set(node, { dispatch, call, replayable: history !== undefined || within !== undefined });
    else queueMicrotask(() => listener.ended({ kind: "lost", crashed: false, message: "its function had stopped" }));
  }

  function abort(resident: Resident, node: number, reason: string): void {
    resident.attempts.get(node)?.call.abort(reason);
    resident.attempts.delete(node);
    if (reservations.size > 0) dropReservations(resident, node, reason);
  }

  function grant(ticket: number, granted: Usage | Fault): void {
    const waiter = reservations.get(ticket);
    reservations.delete(ticket);
    if ("tokens" in granted) waiter?.resolve(granted);
    else
      waiter?.reject(new RegraftError(granted.code === "unpriced" ? "unpriced" : "budget_exceeded", granted.message));
  }

  function ask(resident: Resident, { ticket, question }: Effect & { type: "consult" }): void {
    const { run } = resident;
    const answered = (command: Command): void => {
      // A run that was read again asks again.
      if (resident.run === run && !resident.setback) report(resident, command);
    };
    host.consult(question).then(
      (answer) => answered({ type: "consulted", ticket, answer }),
      (error: unknown) => answered({ type: "consulted", ticket, answer: null, error: messageOf(error) }),
    );
  }

  return {
    perform(resident, effect) {
      switch (effect.type) {
        case "dispatch":
          return start(resident, effect);
        case "abort":
          return abort(resident, effect.node, effect.reason);
        case "deliver":
          return resident.attempts.get(effect.node)?.call.deliver(effect.delivery);
        case "consult":
          return ask(resident, effect);
        case "grant":
          return grant(effect.ticket, effect.granted);
        case "remember":
          return lessons.remember(effect.memory, effect.lesson);
      }
    },
    abortAll(resident, reason, which = () => true) {
      for (const [node, attempt] of resident.attempts) if (which(attempt)) abort(resident, node, reason);
    },
    reserveAgain(resident) {
      for (const waiter of reservations.values()) if (waiter.resident === resident) report(resident, waiter.request);
    },
  };
}

import { RegraftError } from "../model/errors.ts";
import type { Json } from "../model/json.ts";
import type { InterruptView } from "../model/views.ts";
import { stopping } from "./refusals.ts";

export interface Progress {
  readonly node: number;
  readonly stepId: string;
  readonly message: string;
  readonly data: Json;
}

/** One stream's view of what happens. Events are not pushed to it: it is told that the journal has grown. */
export interface Subscription {
  /** The latest progress reports that it has not taken. */
  readonly progress: (Progress & { readonly runId: string })[];
  /** If it asked for them, the interrupts that have changed since it last looked. */
  readonly interrupts: Map<string, InterruptView>;
  /** Resolves once there is news since the last call, or the stream's signal has aborted. Rejects when the engine stops. */
  news(): Promise<void>;
  close(): void;
}

export interface Subscribers {
  /** Follows one run or, with no id, all of them. */
  subscribe(runId: string | undefined, of: "events" | "interrupts", signal: AbortSignal): Subscription;
  committed(runId: string, interrupts?: readonly InterruptView[]): void;
  progress(runId: string, progress: Progress): void;
  stop(): void;
}

interface Listener extends Pick<Subscription, "progress" | "interrupts"> {
  readonly of: "events" | "interrupts";
  /** True once an interrupt had to be left out. */
  overflowed: boolean;
  ring(): void;
}

const mostProgress = 1000;
const mostInterrupts = 100_000;

export function createSubscribers(): Subscribers {
  const listeners = new Map<string | undefined, Set<Listener>>();
  let stopped = false;

  const audience = (runId: string): Listener[] =>
    listeners.size === 0 ? [] : [...(listeners.get(runId) ?? []), ...(listeners.get(undefined) ?? [])];

  function subscribe(runId: string | undefined, of: Listener["of"], signal: AbortSignal): Subscription {
    let rung = false;
    let wake: (() => void) | undefined;
    const ring = (): void => {
      rung = true;
      wake?.();
    };
    const listener: Listener = { of, ring, overflowed: false, progress: [], interrupts: new Map() };
    listeners.set(runId, (listeners.get(runId) ?? new Set<Listener>()).add(listener));
    signal.addEventListener("abort", ring);
    return {
      ...listener,
      async news() {
        if (!rung && !signal.aborted && !stopped) await new Promise<void>((resolve) => (wake = resolve));
        if (!rung && stopped) throw stopping();
        if (listener.overflowed)
          throw new RegraftError("unavailable", "this stream fell too far behind; open it again");
        rung = false;
      },
      close() {
        signal.removeEventListener("abort", ring);
        listeners.get(runId)?.delete(listener);
        if (listeners.get(runId)?.size === 0) listeners.delete(runId);
      },
    };
  }

  return {
    subscribe,
    committed(runId, interrupts = []) {
      for (const listener of audience(runId)) {
        if (listener.of === "interrupts") {
          listener.overflowed ||= listener.interrupts.size >= mostInterrupts;
          if (!listener.overflowed) for (const view of interrupts) listener.interrupts.set(view.id, view);
        }
        if (listener.of === "events" || interrupts.length > 0) listener.ring();
      }
    },
    progress(runId, progress) {
      for (const listener of audience(runId).filter(({ of }) => of === "events")) {
        if (listener.progress.push({ ...progress, runId }) > mostProgress) listener.progress.shift();
        listener.ring();
      }
    },
    stop() {
      stopped = true;
      for (const group of listeners.values()) for (const listener of group) listener.ring();
    },
  };
}

import type { Command } from "../protocol.ts";

type Start = Extract<Command, { type: "call" }>;

/** Between this many starts the pipe is read again, so that a newcomer is seen. */
const startsPerTurn = 32;

/** Stands between the pipe and the executor, so that one run's many calls do not hold up another's few. */
export interface Intake {
  take(command: Command): void;
  /** Forgets the calls that have not started. */
  clear(): void;
}

/**
 * Runs take turns to start a call, and each run's calls start in order. Every command gets an immediate of its own, so
 * that one call gets as far as it can before the next begins, and its result is not held up.
 */
export function createIntake(handle: (command: Command) => void): Intake {
  /** By run, in the order of their turns. */
  const lines = new Map<string, { readonly ids: number[]; next: number }>();
  /** By id: a call that waits, and what has come for it since. */
  const held = new Map<number, Command[]>();
  let scheduled = 0;

  function schedule(start: Command): void {
    scheduled++;
    setImmediate(() => {
      scheduled--;
      admitNext();
      handle(start);
    });
  }

  function admitNext(): void {
    for (const [runId, line] of lines) {
      const id = line.ids[line.next++] ?? 0;
      lines.delete(runId);
      if (line.next < line.ids.length) lines.set(runId, line);
      const [start, ...rest] = held.get(id) ?? [];
      if (!start) continue;
      held.delete(id);
      schedule(start);
      for (const command of rest) setImmediate(handle, command);
      return;
    }
  }

  function hold(start: Start): void {
    const line = lines.get(start.request.runId);
    if (line) line.ids.push(start.id);
    else lines.set(start.request.runId, { ids: [start.id], next: 0 });
    held.set(start.id, [start]);
  }

  return {
    take(command) {
      if (command.type === "call") return scheduled < startsPerTurn ? schedule(command) : hold(command);
      // A call that is aborted while it waits never starts, and the executor reports it as stopped.
      if (command.type === "abort") held.delete(command.id);
      const waiting = held.get(command.id);
      if (waiting) waiting.push(command);
      else setImmediate(handle, command);
    },
    clear() {
      lines.clear();
      held.clear();
    },
  };
}

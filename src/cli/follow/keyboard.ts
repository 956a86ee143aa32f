import { once } from "node:events";
import { createInterface, type Interface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import type { Io } from "../io.ts";

/** Lines typed at a terminal, which does the editing and turns Ctrl-C into a signal. */
export interface Keyboard {
  /** Discards what has been typed so far, so that nothing is answered unseen. */
  discard(): Promise<void>;
  /** Undefined once the input has ended or `signal` has aborted. */
  ask(prompt: string, signal: AbortSignal): Promise<string | undefined>;
  hasEnded(): boolean;
  close(): void;
}

export function createKeyboard(io: Io): Keyboard {
  const ended = new AbortController();
  // Opened at the first question, because reading the terminal stops a background job.
  let lines: Interface | undefined;
  const open = (): Interface =>
    (lines ??= createInterface({ input: io.stdin, terminal: false }).on("close", () => ended.abort()));

  return {
    async discard() {
      open();
      await sleep(50);
    },
    async ask(prompt, signal) {
      io.prompt(prompt);
      try {
        const [line] = await once(open(), "line", { signal: AbortSignal.any([signal, ended.signal]) });
        return String(line).trim();
      } catch {
        io.note("");
        return undefined;
      }
    },
    hasEnded: () => ended.signal.aborted,
    close: () => lines?.close(),
  };
}

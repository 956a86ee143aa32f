import { constants } from "node:os";
import { styleText } from "node:util";
import { codeOf, exit, ExitError } from "./exit.ts";
import { clip, printable } from "./format/text.ts";

export type Color = "green" | "red" | "yellow" | "cyan" | "dim";

export interface Line {
  readonly text: string;
  readonly color?: Color | undefined;
}

/** The process's streams and signals. No text that passes through here can steer a terminal. */
export interface Io {
  readonly stdin: NodeJS.ReadStream;
  readonly env: NodeJS.ProcessEnv;
  /** Which streams are terminals. */
  readonly terminal: { readonly stdin: boolean; readonly stdout: boolean; readonly stderr: boolean };
  /** Aborts, with an `ExitError`, on a caught signal or when stdout can take no more. */
  readonly stopping: AbortSignal;
  /** Writes a line of the result to stdout, and resolves when there is room for more. Piped text is left as it is. */
  print(text: string): Promise<void>;
  /** Writes a line to stderr, above the footer. */
  note(text: string, color?: Color): void;
  /** Writes to stderr with no newline. */
  prompt(text: string): void;
  /** Replaces the lines that stay at the bottom of the terminal. */
  footer(lines: readonly Line[]): void;
  /** Makes SIGINT and SIGTERM abort `stopping`. The result lets them end the process again. */
  catchSignals(): () => void;
  flush(): Promise<void>;
}

/** With wrapping off, a line takes one row however wide its characters are, so that it can be erased by count. */
const unwrapped = (text: string): string => `\x1b[?7l${text}\x1b[?7h`;

export function createIo(host: NodeJS.Process): Io {
  const { stdout, stderr, env } = host;
  const stop = new AbortController();
  let drawn: readonly Line[] = [];

  stdout.on("error", (error: Error) => {
    const readerLeft = codeOf(error) === "EPIPE";
    stop.abort(readerLeft ? new ExitError(exit.ok) : new ExitError(exit.failed, `cannot write: ${error.message}`));
  });
  // There is nowhere left to report this.
  stderr.on("error", () => {});

  const paint = (text: string, color?: Color): string =>
    color && stderr.isTTY && stderr.hasColors() ? styleText(color, text, { validateStream: false }) : text;

  function redraw(above: string, lines: readonly Line[]): void {
    const erase = drawn.length > 0 ? `\x1b[${drawn.length}F\x1b[J` : "";
    drawn = lines.slice(-Math.max(1, (stderr.rows || 24) - 2));
    const rows = drawn.map(({ text, color }) => `${paint(clip(text, stderr.columns || 80), color)}\n`).join("");
    if (erase || above || rows) stderr.write(erase + above + (rows && unwrapped(rows)));
  }

  return {
    get stdin() {
      return host.stdin;
    },
    env,
    terminal: {
      get stdin() {
        return host.stdin.isTTY;
      },
      stdout: stdout.isTTY,
      stderr: stderr.isTTY,
    },
    stopping: stop.signal,
    async print(text) {
      const line = text.endsWith("\n") ? text : `${text}\n`;
      await new Promise<void>((resolve) => {
        if (stdout.write(stdout.isTTY ? printable(line) : line, () => resolve())) resolve();
      });
    },
    note: (text, color) => redraw(`${paint(printable(text), color)}\n`, drawn),
    prompt: (text) => redraw(printable(text), []),
    footer: (lines) => redraw("", lines),
    catchSignals() {
      const onSignal = (name: "SIGINT" | "SIGTERM"): void => stop.abort(new ExitError(128 + constants.signals[name]));
      host.on("SIGINT", onSignal).on("SIGTERM", onSignal);
      return () => void host.off("SIGINT", onSignal).off("SIGTERM", onSignal);
    },
    async flush() {
      await Promise.all([stdout, stderr].map((stream) => new Promise((resolve) => stream.write("", resolve))));
    },
  };
}

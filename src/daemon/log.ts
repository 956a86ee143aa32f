import { type Logger, silentLogger } from "../model/logger.ts";
import type { LogLevel } from "./config-shape.ts";
import { isJournal, toJournal } from "./journal.ts";

async function readable(): Promise<NodeJS.WritableStream> {
  const { default: pretty } = await import("pino-pretty");
  return pretty({ sync: true, singleLine: true, ignore: "pid", translateTime: "SYS:HH:MM:ss" });
}

/** JSON lines on stdout, or readable ones on a terminal and in the journal. Writes are synchronous, so that an exit loses none. */
export async function createLogger(level: LogLevel): Promise<Logger & { level: string }> {
  const { default: pino } = await import("pino");
  const options = { level, base: { pid: process.pid } };
  // A log that cannot be written, as on a full disk, must not stop the daemon.
  const stdout = process.stdout.isTTY
    ? await readable()
    : pino.destination({ dest: 1, sync: true }).on("error", () => {});
  const journal = { write: (record: string) => void stdout.write(toJournal(record)) };
  const logger: Logger & { level: string } = pino(options, isJournal(1, process.env) ? journal : stdout);
  return logger;
}

/** For a command that does a daemon's work. Its stdout is its result, so only faults are told, on stderr. */
export const commandLogger: Logger = {
  ...silentLogger,
  error: (fields, message) => console.error(message, fields),
};

import { execFile } from "node:child_process";
import { promisify } from "node:util";
import type { Logger } from "../model/logger.ts";

/** The daemon's side of sd_notify(3). With no service manager listening, it does nothing. */
export interface Supervisor {
  /** Sends assignments such as `READY=1`, after those before them. It never rejects. */
  notify(...assignments: string[]): Promise<void>;
  /** Stops the watchdog's pings, and waits for what is being sent. */
  close(): Promise<void>;
}

/** A program that inherited these would take itself for the service: it could report for it, or use its folders. */
const ownVariable =
  /^(NOTIFY_SOCKET|WATCHDOG_(USEC|PID)|LISTEN_(PID|FDS|FDNAMES)|JOURNAL_STREAM|INVOCATION_ID|SYSTEMD_EXEC_PID|MEMORY_PRESSURE_(WATCH|WRITE)|(STATE|RUNTIME|CACHE|LOGS|CONFIGURATION)_DIRECTORY)$/;

const sendTimeout = 10_000;

/** Takes systemd's variables out of `env`, and starts the watchdog's pings. They come from the event loop, so they stop when it does. */
export function connectSupervisor(env: NodeJS.ProcessEnv, logger: Logger): Supervisor {
  const { NOTIFY_SOCKET: socket, WATCHDOG_USEC: patience, WATCHDOG_PID: watched = String(process.pid), PATH } = env;
  for (const name of Object.keys(env)) if (ownVariable.test(name)) delete env[name];
  let sending = Promise.resolve();
  let waiting = 0;

  // Node has no unix datagram sockets. The command waits until systemd has read the message and knows whose it is.
  async function send(assignments: readonly string[]): Promise<void> {
    try {
      await promisify(execFile)("systemd-notify", assignments, {
        env: { PATH, NOTIFY_SOCKET: socket },
        timeout: sendTimeout,
      });
    } catch (error) {
      logger.error({ err: error }, "systemd could not be notified, and may restart the daemon");
    }
    waiting--;
  }

  function notify(...assignments: string[]): Promise<void> {
    if (!socket) return sending;
    waiting++;
    // A line break would begin another assignment.
    const lines = assignments.map((assignment) => assignment.replace(/\s+/g, " ").slice(0, 500));
    return (sending = sending.then(() => send(lines)));
  }

  const ping = (): void => void (waiting > 1 || notify("WATCHDOG=1"));
  const period = Number(patience) / 1000 / 4;
  const timer = socket && period > 0 && watched === String(process.pid) ? setInterval(ping, period).unref() : undefined;
  return {
    notify,
    close() {
      clearInterval(timer);
      return sending;
    },
  };
}

import { spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { Socket } from "node:net";
import { keyVariables } from "../../model/models.ts";

/** Starts programs in process groups of their own, none of which outlives this process, however it ends. */
export interface ProcessGroups {
  start(command: readonly string[], options: GroupOptions): Group;
  /** Kills the groups that are left. */
  close(): Promise<void>;
}

export interface GroupOptions {
  readonly cwd: string;
  /** Laid over this process's environment, less the daemon's own variables. */
  readonly env?: Readonly<Record<string, string>> | undefined;
  /** If given, the only variables of this process that it gets. */
  readonly inherited?: readonly string[];
  /** How many pipes it gets, from standard input up. */
  readonly pipes: number;
}

export interface Group {
  readonly leader: ChildProcess;
  /** Asks all its processes to end. */
  terminate(): void;
  /** Kills all its processes, and forgets it. */
  kill(): void;
}

/**
 * Keeps a list of groups, and kills them when its input ends, which the kernel sees to even after `kill -9`. It is a
 * shell, because that takes a millisecond and a megabyte, and it does not depend on any event loop.
 */
const reaperScript = `
trap '' HUP INT TERM
groups=' '
while read -r sign id; do
  case "$sign$groups" in
    +*) groups="$groups$id " ;;
    -*" $id "*) groups="\${groups%% $id *} \${groups#* $id }" ;;
  esac
done
for id in $groups; do kill -s KILL -- "-$id"; done`;

/**
 * A group enlists itself and then becomes the program, whose arguments the shell never reads. It holds the reaper's
 * input open until then, so there is no moment at which the death of its parent would leave it behind.
 */
const enlistScript = (fd: number): string => `echo "+ $$" >&${fd}; exec "$@" ${fd}>&-`;

const drainMilliseconds = 1000;

export function createProcessGroups(): ProcessGroups {
  let reaper: ChildProcess | undefined;

  function startReaper(): ChildProcess {
    const started = spawn("/bin/sh", ["-c", reaperScript, "regraft-reaper"], {
      cwd: "/",
      env: {},
      detached: true,
      stdio: ["pipe", "ignore", "ignore"],
    });
    const forget = (): void => {
      if (reaper === started) reaper = undefined;
    };
    started.on("error", forget).on("exit", forget).stdin?.on("error", forget);
    keepAlive(started, false);
    return started;
  }

  return {
    start(command, { cwd, env = {}, inherited, pipes }) {
      const list = (reaper ??= startReaper()).stdin;
      const leader = spawn("/bin/sh", ["-c", enlistScript(pipes), "regraft", ...oddVariables(env), ...command], {
        cwd,
        env: { ...inheritedEnvironment(inherited), ...env },
        detached: true,
        stdio: [...Array.from({ length: pipes }, () => "pipe" as const), list],
      });
      let id = leader.pid;
      const kill = (): void => {
        if (id === undefined) return;
        send(-id, "SIGKILL");
        if (list?.writable) list.write(`- ${id}\n`);
        id = undefined;
      };
      // The number of an empty group may be given to a stranger.
      leader.once("exit", () => {
        if (id !== undefined && !exists(-id)) kill();
      });
      return {
        leader,
        kill,
        terminate() {
          if (id !== undefined) send(-id, "SIGTERM");
        },
      };
    },
    async close() {
      if (reaper?.pid === undefined) return;
      reaper.ref();
      reaper.stdin?.end();
      await once(reaper, "exit");
    },
  };
}

/** Calls `ended` once a child has exited and its pipes are read. What it started may hold them open, but only briefly. */
export function whenDrained(
  child: ChildProcess,
  ended: (exitCode: number | null, signal: string | null) => void,
): void {
  let timer: NodeJS.Timeout | undefined;
  // The pipes are read before an immediate, so nothing is lost even if this process was held up for the whole wait.
  const letGo = (): void => void setImmediate(() => child.stdio.forEach((pipe) => pipe?.destroy()));
  child.once("exit", () => (timer = setTimeout(letGo, drainMilliseconds)));
  child.once("close", (exitCode, signal) => {
    clearTimeout(timer);
    ended(exitCode, signal);
  });
}

/** Whether a child and its pipes keep this process from exiting. */
export function keepAlive(child: ChildProcess, keep: boolean): void {
  // A socket that is closed would save each request up for when it connects.
  const isOpen = (pipe: unknown): pipe is Socket => pipe instanceof Socket && !pipe.destroyed;
  for (const handle of [child, ...(child.stdio ?? []).filter(isOpen)]) {
    if (keep) handle.ref();
    else handle.unref();
  }
}

/** Whether there is such a process, or for a negative number such a group. */
export function exists(id: number): boolean {
  return send(id, 0);
}

function send(id: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(id, signal);
  } catch (error) {
    return error instanceof Error && "code" in error && error.code === "EPERM";
  }
}

function inheritedEnvironment(only?: readonly string[]): NodeJS.ProcessEnv {
  const isPrivate = (name: string): boolean =>
    name.startsWith("REGRAFT_") || name === "CREDENTIALS_DIRECTORY" || keyVariables.includes(name);
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => only?.includes(name) ?? !isPrivate(name)));
}

/** Some shells drop variables with names such as `a.b`, so `env` puts those back. */
function oddVariables(env: Readonly<Record<string, string>>): string[] {
  const odd = Object.entries(env).filter(([name]) => !/^[A-Za-z_]\w*$/.test(name));
  return odd.length === 0 ? [] : ["/usr/bin/env", "--", ...odd.map(([name, value]) => `${name}=${value}`)];
}

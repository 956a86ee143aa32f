import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "../client/index.ts";
import { exit, ExitError } from "./exit.ts";
import type { Invocation } from "./invocation.ts";
import { isUnavailable, type Link, openLink, pollInterval, restartPatience } from "./link.ts";

/** An invocation with a link that outlives the process at its other end. */
export interface Session extends Invocation {
  /** True when runs go on after this command has ended. It can change when the link is replaced. */
  hasDaemon(): boolean;
  /** Makes a call that is safe to repeat, and repeats it over a new link if the old one is lost. */
  call<T>(request: (client: Client) => Promise<T>): Promise<T>;
  /** Makes a call that must not be repeated. */
  callOnce<T>(request: (client: Client) => Promise<T>): Promise<T>;
}

/** A call that lasted this long had a working link, so its loss is a new one. */
const steadyTime = 1000;

/** Runs `work`, and lets go of the link however that ends. A signal ends the command without waiting for `work`. */
export async function withSession<T>(invocation: Invocation, work: (session: Session) => Promise<T>): Promise<T> {
  const { io } = invocation;
  let link = await openLink(invocation);
  let replacing: Promise<void> | undefined;
  let lastLost: number | undefined;
  let closed = false;

  async function replace(lost: Link): Promise<void> {
    if (lost.daemon && lost.pid !== lastLost) io.note("Lost the daemon; reconnecting.", "dim");
    lastLost = lost.pid;
    await lost.close();
    link = await openLink(invocation, lost);
    replacing = undefined;
  }

  const session: Session = {
    ...invocation,
    hasDaemon: () => link.daemon,
    async call(request) {
      // A stopping process still accepts connections, and refuses work until its attempts have ended.
      for (let lostAt: number | undefined; ; await sleep(pollInterval)) {
        await replacing;
        const [used, began] = [link, Date.now()];
        try {
          return await request(used.client);
        } catch (error) {
          // Closing a lost link also ends the other calls that were using it.
          if (!closed && (replacing || used !== link)) continue;
          if (closed || !isUnavailable(error) || used.local) throw error;
          if (lostAt === undefined || Date.now() - began > steadyTime) lostAt = Date.now();
          if (Date.now() - lostAt > restartPatience) throw error;
          replacing = replace(used);
          await replacing;
        }
      }
    },
    async callOnce(request) {
      await replacing;
      try {
        return await request(link.client);
      } catch (error) {
        if (!isUnavailable(error)) throw error;
        throw new ExitError(
          exit.failed,
          `${error.message}\nThe request may have taken effect; look before repeating it.`,
        );
      }
    },
  };

  const releaseSignals = io.catchSignals();
  try {
    const stopped = once(io.stopping, "abort").then(() => Promise.reject(io.stopping.reason));
    return await Promise.race([stopped, work(session)]);
  } finally {
    closed = true;
    releaseSignals();
    await link.close();
  }
}

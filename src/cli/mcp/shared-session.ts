import type { Invocation } from "../invocation.ts";
import { type Session, withSession } from "../session.ts";

/**
 * One session for all the requests under way. A client keeps this command for hours, so with no daemon it lets go of
 * the folder between requests, and a daemon can start.
 */
export interface SharedSession {
  use<T>(work: (session: Session) => Promise<T>): Promise<T>;
  /** Does not wait for the work under way. */
  close(): Promise<void>;
}

/** Requests come in bursts, and taking the folder again costs a start. */
const linger = 2000;

export function shareSession(invocation: Invocation): SharedSession {
  let current: Promise<Session> | undefined;
  let gone: Promise<unknown> = Promise.resolve();
  let letGo = (): void => {};
  let timer: NodeJS.Timeout | undefined;
  let users = 0;

  function open(): Promise<Session> {
    const released = new Promise<void>((resolve) => (letGo = resolve));
    return new Promise((resolve, reject) => {
      const hold = (session: Session): Promise<void> => {
        resolve(session);
        return released;
      };
      gone = gone.then(() => withSession(invocation, hold)).catch(reject);
    });
  }

  function release(): void {
    clearTimeout(timer);
    current = undefined;
    letGo();
  }

  return {
    async use(work) {
      clearTimeout(timer);
      users++;
      let wait = 0;
      try {
        const result = await work(await (current ??= open()));
        wait = linger;
        return result;
      } finally {
        // After a failure the link may be lost for good, so the next request gets a new one.
        if (--users === 0 && wait === 0) release();
        else if (users === 0) timer = setTimeout(release, wait);
      }
    },
    async close() {
      release();
      await gone;
    },
  };
}

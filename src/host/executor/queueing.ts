import { cut } from "../mask.ts";
import type { Execution } from "./execution.ts";

/** Real milliseconds. Most waits are shorter, and are not worth two events. */
const shortestWait = 50;

/** `ctx.queue`. The call counts as queued for as long as any of its waits lasts. */
export async function queueFor<T>(execution: Execution, what: string, wait: PromiseLike<T>): Promise<T> {
  const { id } = execution;
  let told = false;
  const timer = setTimeout(() => {
    told = true;
    if (execution.waits++ === 0) execution.report({ type: "queue", id, what: cut(execution.mask.text(what), 200) });
  }, shortestWait);
  try {
    return await wait;
  } finally {
    clearTimeout(timer);
    if (told && --execution.waits === 0) execution.report({ type: "queue", id });
  }
}

import type { Reservation, ToolContext, Usage } from "regraft";
import { codeOf, refusal } from "../_failure.ts";
import { Places } from "./places.ts";
import type { Provider } from "./providers.ts";

/** By provider and run. */
const doors = new Map<string, Places>();

/**
 * A run's calls go through its door one at a time. So the runs take turns at a provider, and one whose calls wait for
 * its budget keeps a single place idle, not all of them.
 */
async function throughDoor<T>({ name }: Provider, ctx: ToolContext, enter: () => Promise<T>): Promise<T> {
  const key = `${name}/${ctx.runId}`;
  ctx.signal.throwIfAborted();
  const door = doors.get(key) ?? new Places(1);
  doors.set(key, door);
  await door.take(ctx.signal);
  try {
    return await enter();
  } finally {
    door.leave();
    if (door.idle) doors.delete(key);
  }
}

/** Runs `call` with a place at the provider and a reservation. The place comes first, so a queue holds no budget. */
export async function admit<T>(
  provider: Provider,
  reservation: Reservation,
  ctx: ToolContext,
  call: (granted: Usage) => Promise<T>,
): Promise<T> {
  const granted = await throughDoor(provider, ctx, async () => {
    await provider.places.take(ctx.signal);
    try {
      return await ctx.reserve(reservation);
    } catch (error) {
      provider.places.leave();
      if (codeOf(error) !== "unpriced" || !(error instanceof Error)) throw error;
      throw refusal("unpriced", `${error.message}; add the model to prices in regraft.yaml, or budget in tokens`);
    }
  });
  try {
    return await call(granted);
  } finally {
    provider.places.leave();
  }
}

import type { Reservation, ToolContext, Usage } from "regraft";
import { codeOf, refusal } from "../_failure.ts";
import { Places } from "./places.ts";
import type { Provider } from "./providers.ts";

/** By provider and run. */
const doors = new Map<string, Places>();

/**
 * Takes a place at the provider, and gives the function that opens the run's door again. A run's calls pass that door
 * one at a time. So runs take turns, and one whose calls wait for its budget keeps a single place idle, not all.
 */
async function enter({ name, places }: Provider, { runId, signal }: ToolContext): Promise<() => void> {
  signal.throwIfAborted();
  const key = `${name}/${runId}`;
  const door = doors.get(key) ?? new Places(1);
  doors.set(key, door);
  await door.take(signal);
  const open = (): void => {
    door.leave();
    if (door.idle) doors.delete(key);
  };
  try {
    await places.take(signal);
    return open;
  } catch (error) {
    open();
    throw error;
  }
}

async function reserve(reservation: Reservation, ctx: ToolContext): Promise<Usage> {
  try {
    return await ctx.reserve(reservation);
  } catch (error) {
    if (codeOf(error) !== "unpriced" || !(error instanceof Error)) throw error;
    throw refusal("unpriced", `${error.message}; add the model to prices in regraft.yaml, or budget in tokens`);
  }
}

/** Runs `call` with a place at the provider and a reservation. The place comes first, so a queue holds no budget. */
export async function admit<T>(
  provider: Provider,
  reservation: Reservation,
  ctx: ToolContext,
  call: (granted: Usage) => Promise<T>,
): Promise<T> {
  const openDoor = await ctx.queue(`its turn at provider "${provider.name}"`, enter(provider, ctx));
  try {
    return await call(await reserve(reservation, ctx).finally(openDoor));
  } finally {
    provider.places.leave();
  }
}

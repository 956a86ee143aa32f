import type { Surroundings } from "../kernel/protocol.ts";
import { runView, standingOf } from "../kernel/views.ts";
import { hasEnded } from "../model/views.ts";
import type { Store } from "../store/store.ts";
import type { Driver } from "./driver.ts";
import type { Engine } from "./engine.ts";
import { stopping, unknownRun } from "./refusals.ts";
import { satisfies, type Watchers } from "./watchers.ts";

interface Dependencies extends Pick<Engine, "get"> {
  readonly store: Store;
  readonly around: Surroundings;
  readonly driver: Driver;
  readonly watchers: Watchers;
}

/** To wait for a run is to ask that it be carried on, which matters where no daemon does that anyway. */
export function createWait({ store, around, driver, watchers, get }: Dependencies): Engine["wait"] {
  return async (runId, { orAttention = false, signal } = {}) => {
    let resident = driver.residents.get(runId);
    while (!resident?.present) {
      const row = await store.run(runId);
      if (!row) throw unknownRun(runId);
      const view = hasEnded(row.status) ? await get(runId) : undefined;
      if (view && hasEnded(view.status)) return view;
      resident = await driver.adopt(runId);
    }
    if (resident.setback || !satisfies(standingOf(resident.run), orAttention)) {
      if (!around.mayStart) throw stopping();
      return watchers.watch(runId, orAttention, signal);
    }
    const view = runView(resident.run);
    await driver.durable(resident);
    return view;
  };
}

import type { InterruptView } from "../model/views.ts";
import type { Store } from "../store/store.ts";
import { readInterruptRows } from "./interrupt-rows.ts";
import type { Subscribers } from "./subscribers.ts";

export async function* streamInterrupts(
  { store, subscribers }: { readonly store: Store; readonly subscribers: Subscribers },
  runId: string | undefined,
  signal: AbortSignal,
): AsyncGenerator<InterruptView> {
  const subscription = subscribers.subscribe(runId, "interrupts", signal);
  try {
    for (let after: string | undefined = ""; after !== undefined && !signal.aborted;) {
      const rows = await store.listInterrupts({ ...(runId && { runId }), after, limit: 100 });
      yield* await readInterruptRows(store, rows);
      after = rows.at(-1)?.id;
    }
    for (; !signal.aborted; await subscription.news()) {
      for (const [id, view] of subscription.interrupts) {
        subscription.interrupts.delete(id);
        yield view;
      }
    }
  } finally {
    subscription.close();
  }
}

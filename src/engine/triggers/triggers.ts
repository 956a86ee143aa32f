import { createSlots } from "../../catalog/slots.ts";
import type { FailureNotice } from "../../model/trigger.ts";
import type { Engine } from "../engine.ts";
import { startCrons } from "./crons.ts";
import { followFailures } from "./failures.ts";
import type { TriggerParts } from "./parts.ts";
import { createWebhooks, type Webhooks } from "./webhooks.ts";

/** What starts runs with no caller. */
export interface Triggers extends Webhooks {
  /** Says what to start for each run that fails from now on, or since an earlier process that had a notice stopped. */
  notifyFailures(notice: FailureNotice | undefined): Promise<void>;
}

/** Gives the engine back with cron triggers that run from its `recover` to its `stop`. */
export function withTriggers(parts: TriggerParts): { engine: Engine; triggers: Triggers } {
  const { engine } = parts;
  const inTurn = createSlots(1);
  const stops: Partial<Record<"crons" | "notices", () => Promise<void>>> = {};
  return {
    triggers: {
      ...createWebhooks(parts),
      notifyFailures: (notice) =>
        inTurn(async () => {
          await stops.notices?.();
          stops.notices = await followFailures(parts, notice);
        }),
    },
    engine: {
      ...engine,
      async recover() {
        await engine.recover();
        await inTurn(async () => (stops.crons ??= await startCrons(parts)));
      },
      stop(grace) {
        // A round is safe to cut off, and one that waits for a slow MCP server must not hold up the stop.
        void inTurn(async () => Object.values(stops).forEach((stop) => void stop()));
        return engine.stop(grace);
      },
    },
  };
}

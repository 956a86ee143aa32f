import { create } from "@bufbuild/protobuf";
import { type Trigger, TriggerSchema } from "../../gen/regraft/v1/workflow_pb.ts";
import { hooksPath } from "../../model/trigger.ts";
import type { Workflow } from "../../model/workflow.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { showTime } from "./parts.ts";
import { charge, type Room } from "./room.ts";

function isMissing({ vault }: Runtime, secret: string): boolean {
  try {
    return vault.get(secret) === "";
  } catch {
    return true;
  }
}

export function showTriggers(runtime: Runtime, room: Room, { id, hash, triggers }: Workflow): Trigger[] {
  const inUse = runtime.catalog.workflow(id)?.hash === hash;
  return triggers.map((trigger) => {
    const type = charge(room, trigger.kind, 128);
    if (trigger.kind === "webhook") {
      const { path, verify, secret } = trigger;
      const secretMissing = isMissing(runtime, secret);
      return create(TriggerSchema, { type, path: charge(room, hooksPath + path), verify, secretMissing });
    }
    const next = inUse ? trigger.next(runtime.clock.now()) : Infinity;
    const nextFiring = next === Infinity ? undefined : showTime(next);
    return create(TriggerSchema, { type, cron: charge(room, trigger.cron), timezone: trigger.timezone, nextFiring });
  });
}

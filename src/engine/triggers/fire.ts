import { triggerOnly } from "../../expression/index.ts";
import type { Actor } from "../../model/actor.ts";
import { asText, type JsonObject } from "../../model/json.ts";
import type { TraceContext } from "../../model/trace-context.ts";
import type { Trigger } from "../../model/trigger.ts";
import type { Workflow } from "../../model/workflow.ts";
import type { Engine } from "../engine.ts";

/** A token's name cannot have a colon, so none can pass for a trigger. */
export const starter = (name: string): Actor => ({ name: `trigger:${name}`, groups: [], scopes: [] });

export interface Firing {
  readonly workflow: Workflow;
  readonly trigger: Trigger;
  /** What templates read as `trigger`. */
  readonly event: JsonObject;
  /** For a trigger with no `idempotency_key` to render. */
  readonly key?: string;
  readonly trace?: TraceContext | undefined;
}

/** Whether the trigger's `when` lets a firing through. Throws `expression_failed`. */
export function isWanted({ workflow, trigger, event }: Firing): boolean {
  return trigger.when?.test(triggerOnly(event, workflow.variables)) ?? true;
}

/** Gives the id of the firing's run, once that is on disk. A key that has been used gives the run that it started. */
export async function fire(engine: Engine, { workflow, trigger, event, key, trace }: Firing): Promise<string> {
  const names = triggerOnly(event, workflow.variables);
  const isCron = trigger.kind === "cron";
  const request = {
    workflow: workflow.id,
    trigger: event,
    trace,
    input: trigger.input ? trigger.input.render(names) : event["body"],
    idempotencyKey: isCron ? key : asText(trigger.idempotencyKey?.render(names) ?? null),
  };
  return (await engine.start(request, starter(isCron ? "cron" : `webhook/${trigger.path}`))).id;
}

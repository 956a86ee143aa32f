import { messageOf, RegraftError } from "../../model/errors.ts";
import type { WebhookTrigger } from "../../model/trigger.ts";
import type { Workflow } from "../../model/workflow.ts";
import { fire, type Firing, isWanted } from "./fire.ts";
import type { TriggerParts } from "./parts.ts";

export interface Hook {
  readonly workflow: Workflow;
  readonly trigger: WebhookTrigger;
}

/** What came of a delivery for one hook. */
export type Receipt = { readonly workflow: string } & (
  | { readonly runId: string }
  | { readonly ignored: string }
  | { readonly refusal: RegraftError }
);

export interface Webhooks {
  /** The hooks on a path, by workflow. */
  hooksAt(path: string): readonly Hook[];
  /** Hands a verified delivery to a hook, and answers once its run is on disk. */
  deliver(hook: Hook, delivery: Pick<Firing, "event" | "trace">): Promise<Receipt>;
}

export function createWebhooks({ engine, catalog, logger }: TriggerParts): Webhooks {
  let byPath: Map<string, Hook[]> | undefined;
  catalog.onChange(() => (byPath = undefined));

  function index(): Map<string, Hook[]> {
    const hooks = new Map<string, Hook[]>();
    for (const { workflow } of catalog.workflows()) {
      for (const trigger of workflow.triggers.filter((each) => each.kind === "webhook"))
        hooks.set(trigger.path, [...(hooks.get(trigger.path) ?? []), { workflow, trigger }]);
    }
    return hooks;
  }

  return {
    hooksAt: (path) => (byPath ??= index()).get(path) ?? [],
    async deliver(hook, delivery) {
      const firing = { ...hook, ...delivery };
      const about = { workflow: hook.workflow.id, path: hook.trigger.path };
      const { workflow } = about;
      try {
        if (!isWanted(firing)) return { workflow, ignored: "when is false" };
      } catch (error) {
        // A sender has events of many shapes, such as GitHub's ping, and a filter is written for one of them.
        logger.warn(about, `a delivery was ignored, since when cannot be evaluated: ${messageOf(error)}`);
        return { workflow, ignored: `when cannot be evaluated: ${messageOf(error)}` };
      }
      try {
        return { workflow, runId: await fire(engine, firing) };
      } catch (refusal) {
        if (!(refusal instanceof RegraftError)) throw refusal;
        logger.warn(about, `a delivery started no run: ${refusal.message}`);
        return { workflow, refusal };
      }
    },
  };
}

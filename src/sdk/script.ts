import type { Json } from "../model/json.ts";
import type { Budget } from "../model/workflow.ts";
import type { DurableCalls } from "./durable.ts";
import type { InputOf, ToolContext } from "./plugin.ts";

/** What a script is given. It has no direct effects: those belong in tools and `step`. */
export type ScriptContext = DurableCalls & Pick<ToolContext, "runId" | "stepId" | "signal">;

/** A stage of a script's work, for those who choose among scripts. */
export interface Phase {
  /** What the script gives to `ctx.phase`. */
  readonly title: string;
  /** What happens in it. */
  readonly description?: string;
}

/** What both kinds of trigger have. Its templates read `trigger`. */
interface TriggerFields {
  /** A CEL condition. A firing for which it is false starts no run. */
  readonly when?: string;
  /** A template for `args`. Default: a webhook's body. */
  readonly input?: Json;
}

/** Starts a run at each time that a pattern names. */
export interface CronTrigger extends TriggerFields {
  /** Minute, hour, day, month and weekday, such as `0 9 * * 1-5`. A sixth field in front is the second. */
  readonly cron: string;
  /** Such as `Europe/Berlin`. Default: UTC. */
  readonly timezone?: string;
  /** Which firings are made up for after the daemon was away. Default: `latest`. */
  readonly missed?: "latest" | "skip" | "all";
  /** What a firing does while the run before it is under way. Default: `skip`. */
  readonly overlap?: "skip" | "allow" | "queue";
}

/** Starts a run for each verified POST to `/hooks/<path>`. */
export interface WebhookTrigger extends TriggerFields {
  /** Where deliveries come and how they are verified. `secret` is a secret's name. */
  readonly webhook: {
    readonly path: string;
    readonly verify: "github" | "hmac" | "token";
    readonly secret: string;
    readonly header?: string;
    readonly algorithm?: "sha256" | "sha1" | "sha512";
  };
  /** A template. Deliveries for which it gives the same text have one run. */
  readonly idempotency_key?: string;
}

/** The default export of a script in `workflows/`. */
export interface Script<Schema = unknown> {
  /** The workflow's id: letters, digits, `_` and `-`. Default: the file's name. */
  readonly name?: string;
  /** What it does. */
  readonly description?: string;
  /** When to choose it, for people and models. */
  readonly whenToUse?: string;
  /** The phases that it goes through. A title alone will do. */
  readonly phases?: readonly (Phase | string)[];
  /** A JSON Schema or a Standard Schema for `args`. Its defaults apply. */
  readonly input?: Schema;
  /** The most that a run may spend. */
  readonly budget?: Budget;
  /** How many calls may execute at once. Default: 16. */
  readonly maxConcurrency?: number;
  /** What starts its runs with no caller, as a workflow file spells it. */
  readonly triggers?: readonly (CronTrigger | WebhookTrigger)[];
  /** How many of its runs may be under way, and how fast they start, for each value of the template `key`. */
  readonly limit?: { readonly key?: string; readonly concurrency?: number; readonly rate?: string };
  /** Returns the run's output, as JSON. It runs again from the top after a restart or a long wait. */
  run(args: InputOf<Schema>, ctx: ScriptContext): unknown;
}

/** Gives a script its types: `args` is inferred from its `input` schema. */
export function defineScript<const Schema>(script: Script<Schema>): Script<Schema> {
  return script;
}

import type { Schedule } from "./cron.ts";
import type { JsonObject } from "./json.ts";
import type { Expression, Template } from "./template.ts";

/** What starts runs of a workflow with no caller. Its templates read only `trigger` and `vars`. */
export type Trigger = CronTrigger | WebhookTrigger;

interface Common {
  readonly when: Expression | undefined;
  readonly input: Template | undefined;
}

export interface CronTrigger extends Common {
  readonly kind: "cron";
  readonly cron: string;
  readonly timezone: string;
  readonly next: Schedule;
  readonly missed: "latest" | "skip" | "all";
  readonly overlap: "skip" | "allow" | "queue";
}

export interface WebhookTrigger extends Common {
  readonly kind: "webhook";
  /** What follows `hooksPath`. */
  readonly path: string;
  readonly verify: "github" | "hmac" | "token";
  /** The secret's name. */
  readonly secret: string;
  /** The header that has the signature or the token, in lower case. */
  readonly header: string;
  readonly algorithm: "sha1" | "sha256" | "sha512";
  readonly idempotencyKey: Template | undefined;
}

/** A name is also a file's name, so it can be neither a path nor a hidden file. */
export const secretNamePattern = /^\w[\w.-]{0,127}$/;

export const hooksPath = "/hooks/";

/** What is started for each run that fails: a workflow by its id, or the document of one that calls a tool. */
export type FailureNotice = string | JsonObject;

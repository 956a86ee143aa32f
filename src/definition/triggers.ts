import { triggerOnly } from "../expression/index.ts";
import { scheduleOf } from "../model/cron.ts";
import { RegraftError } from "../model/errors.ts";
import type { Bindings } from "../model/template.ts";
import type { CronTrigger, Trigger, WebhookTrigger } from "../model/trigger.ts";
import type { Report } from "./findings.ts";
import { entriesOf } from "./shape/collections.ts";
import type { TriggerSpec } from "./shape/triggers.ts";
import { complain, expressionAt, type Site, templateAt } from "./site.ts";

type Own<T extends Trigger> = Omit<T, "when" | "input">;

const headers = { github: "x-hub-signature-256", hmac: "x-signature", token: "authorization" };

function buildCron(spec: TriggerSpec, cron: string, site: Site): Own<CronTrigger> {
  const { timezone = "UTC", missed = "latest", overlap = "skip" } = spec;
  if (spec.idempotency_key !== undefined)
    complain(site, ["idempotency_key"], "only a webhook has an idempotency_key", "remove it: a time fires only once");
  return { kind: "cron", cron, timezone, missed, overlap, next: scheduleOf(cron, timezone) };
}

function buildWebhook(spec: TriggerSpec, hook: NonNullable<TriggerSpec["webhook"]>, site: Site): Own<WebhookTrigger> {
  for (const key of ["timezone", "missed", "overlap"] as const) {
    const hint = key === "overlap" ? "give the workflow a limit, such as limit: { concurrency: 1 }" : "remove it";
    if (spec[key]) complain(site, [key], `only a cron trigger has ${key}`, hint);
  }
  if (hook.header && hook.verify === "github")
    complain(site, ["webhook", "header"], "verify: github has a header of its own", "remove it, or use verify: hmac");
  if (hook.algorithm && hook.verify && hook.verify !== "hmac")
    complain(site, ["webhook", "algorithm"], "only verify: hmac has an algorithm", "remove it");
  if (spec.idempotency_key?.includes("{{") === false) {
    const hint = `make it a template, such as "{{ trigger.headers['x-github-delivery'] }}"`;
    complain(site, ["idempotency_key"], "idempotency_key is constant, so only one run would ever start", hint);
  }
  const { path = "", verify = "hmac", secret = "", header = headers[verify], algorithm = "sha256" } = hook;
  const idempotencyKey = templateAt(site, "idempotency_key", spec.idempotency_key);
  return { kind: "webhook", path, verify, secret, header: header.toLowerCase(), algorithm, idempotencyKey };
}

/** Reports what a trigger reads that exists only inside a run. */
function checkNames(trigger: Trigger, site: Site): void {
  const hint = "a trigger reads only trigger and vars, as in {{ trigger.body.id }} and {{ vars.team }}";
  for (const { step, path } of site.uses)
    site.report({ path, message: `${path.at(-1)} reads the step "${step}", before any step has run`, hint });
  const [secret] = trigger.input?.references.secrets ?? [];
  if (secret !== undefined)
    complain(site, ["input"], `input reads secrets.${secret}, and would be stored`, "read it in a step's input");
  if (site.uses.length > 0 || secret !== undefined) return;
  const readers: Record<string, (names: Bindings) => unknown> = {
    when: (names) => trigger.when?.test(names),
    input: (names) => trigger.input?.render(names),
    idempotency_key: (names) => trigger.kind === "webhook" && trigger.idempotencyKey?.render(names),
  };
  for (const [field, read] of Object.entries(readers)) {
    try {
      read(triggerOnly(null, {}));
    } catch (error) {
      // Any other failure may come of the blanks that stand in for the values.
      if (error instanceof RegraftError && error.code === "template_forbidden")
        complain(site, [field], `${field} reads what only a run has`, hint);
    }
  }
}

export function buildTriggers(specs: (TriggerSpec | null)[] | undefined, report: Report): Trigger[] {
  return entriesOf(specs).flatMap(([spec, at]) => {
    const site: Site = { path: ["triggers", ...at], report, uses: [] };
    const common = { when: expressionAt(site, "when", spec.when), input: templateAt(site, "input", spec.input) };
    const { cron, webhook } = spec;
    const own = cron === undefined ? webhook && buildWebhook(spec, webhook, site) : buildCron(spec, cron, site);
    if (!own) return [];
    const trigger = { ...own, ...common };
    checkNames(trigger, site);
    return [trigger];
  });
}

import type { Limit, RecoveryPolicy, Replacement, RetryPolicy } from "../model/workflow.ts";
import { quoted } from "./findings.ts";
import { entriesOf } from "./shape/collections.ts";
import { milliseconds, parseRate } from "./shape/scalars.ts";
import type { StepSpec } from "./shape/step.ts";
import { complain, templateAt, within, type Site } from "./site.ts";

export function buildRetry(spec: StepSpec["retry_policy"]): RetryPolicy | undefined {
  if (!spec) return undefined;
  const initialDelay = milliseconds(spec.initial_delay) ?? 100;
  return {
    maxAttempts: Math.max(1, spec.max_attempts ?? 3),
    initialDelay,
    // The default cap must not shorten a delay that was asked for.
    maxDelay: milliseconds(spec.max_delay) ?? Math.max(30_000, initialDelay),
    multiplier: spec.backoff_multiplier ?? 2,
    jitter: true,
  };
}

function listReplacements({ replacements }: NonNullable<StepSpec["recovery_policy"]>, site: Site): Replacement[] {
  const byName = new Map<string, Replacement>();
  for (const [{ name, description = "", with: fields }, path] of entriesOf(replacements)) {
    if (name === undefined || !fields) continue;
    if (byName.has(name))
      complain(site, ["replacements", ...path, "name"], `two replacements are named ${quoted(name)}`, "rename one");
    byName.set(name, { name, description, with: fields });
  }
  return [...byName.values()];
}

export function buildRecovery(spec: StepSpec["recovery_policy"], site: Site): RecoveryPolicy | undefined {
  if (!spec) return undefined;
  const { handler, replacement_agent: agent } = spec;
  const replacement = agent === undefined ? spec.replacement : { agent_type: agent };
  const strategy = spec.strategy ?? (replacement && handler === undefined ? "replace_node" : undefined);
  if (handler === undefined && (strategy === "replace_node") !== (replacement !== undefined)) {
    const [message, hint] = replacement
      ? [`the strategy ${strategy} never uses the replacement`, "change it to replace_node, or remove the replacement"]
      : ["replace_node has nothing to replace the step with", "add replacement_agent or replacement"];
    complain(site, ["recovery_policy", "strategy"], message, hint);
  }
  const maxRounds = spec.max_attempts ?? (handler === undefined ? 1 : 5);
  const inside = within(site, "recovery_policy");
  for (const key of ["replacements", "config"] as const) {
    if (handler === undefined && spec[key])
      complain(inside, [key], `only a handler uses ${key}`, "add one, such as handler: advisor");
  }
  return {
    strategy,
    maxRounds,
    delay: milliseconds(spec.delay) ?? 0,
    replacement,
    replacements: replacement
      ? [{ name: "replacement", description: "", with: replacement }]
      : listReplacements(spec, inside),
    closed: spec.replacements !== undefined,
    handler,
    config: templateAt(inside, "config", spec.config),
  };
}

export function buildLimit(spec: StepSpec["limit"], site: Site): Limit | undefined {
  if (!spec) return undefined;
  return {
    key: templateAt(within(site, "limit"), "key", spec.key),
    concurrency: spec.concurrency,
    rate: spec.rate === undefined ? undefined : parseRate(spec.rate),
  };
}

/** For a timeout whose absence means none. */
export function finiteTimeout(checked: string | undefined): number | undefined {
  return checked === "none" ? undefined : milliseconds(checked);
}

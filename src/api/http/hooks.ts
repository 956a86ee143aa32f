import type { Hook, Receipt } from "../../engine/triggers/webhooks.ts";
import { messageOf, RegraftError } from "../../model/errors.ts";
import { readTraceContext } from "../../model/trace-context.ts";
import { hooksPath } from "../../model/trigger.ts";
import type { Api } from "../api.ts";
import { clip } from "../present/room.ts";
import { type Exchange, readAtMost, refuseMethod, sendError, sendJson } from "./exchange.ts";
import { readDelivery, readForm } from "./hooks-body.ts";
import { isAuthentic, withoutCredentials } from "./hooks-verify.ts";

type Keyed = Hook & { readonly secret: string };

/** The hooks whose secret the sender has, or without the `body` may have. Throws if there is none. */
function admit({ runtime, logger }: Api, path: string, { request }: Exchange, body?: Buffer): Keyed[] {
  const hooks = runtime.triggers.hooksAt(path);
  const keyed = hooks.flatMap((hook) => {
    try {
      return { ...hook, secret: runtime.vault.get(hook.trigger.secret) };
    } catch (error) {
      if (!body) logger.error({ workflow: hook.workflow.id, path }, `a webhook takes no delivery: ${messageOf(error)}`);
      return [];
    }
  });
  if (keyed.length === 0)
    throw new RegraftError("unavailable", "this webhook cannot verify deliveries now; the daemon's log says why");
  const admitted = keyed.filter(({ trigger, secret }) => isAuthentic(trigger, secret, request.headers, body));
  if (admitted.length > 0) return admitted;
  const names = [...new Set(keyed.map(({ trigger }) => trigger.header))].join(" or ");
  throw new RegraftError("unauthenticated", `the header ${names} is missing, or does not match the webhook's secret`);
}

/** An error asks the sender to deliver again, which could repeat another workflow's run. So it must be worth that. */
function answer(exchange: Exchange, receipts: readonly Receipt[]): void {
  const started = new Map(receipts.flatMap((each) => ("runId" in each ? [[each.runId, each.workflow]] : [])));
  const refusals = receipts.flatMap((each) => ("refusal" in each ? each.refusal : []));
  const refusal = refusals.find(({ code }) => code === "unavailable") ?? (started.size > 0 ? undefined : refusals[0]);
  if (refusal) throw refusal;
  const skipped = receipts.flatMap(({ workflow, ...rest }) =>
    "runId" in rest ? [] : { workflow, reason: clip("ignored" in rest ? rest.ignored : rest.refusal.message, 2000) },
  );
  const runs = Array.from(started, ([id, workflow]) => ({ id, workflow }));
  sendJson(exchange, runs.length > 0 ? 202 : 200, { runs, skipped });
}

/** Serves a path under `hooksPath`. Nothing of a body is parsed before its bytes are verified. */
export async function serveHook(api: Api, exchange: Exchange, fullPath: string): Promise<void> {
  const { triggers, limits } = api.runtime;
  const { method, headers, url = "" } = exchange.request;
  const path = fullPath.slice(hooksPath.length).replace(/\/$/, "");
  if (triggers.hooksAt(path).length === 0)
    return sendError(exchange, 404, "not_found", `no workflow has a webhook at ${fullPath}`);
  if (method !== "POST") return refuseMethod(exchange, "POST");
  admit(api, path, exchange);
  const bytes = await readAtMost(
    exchange,
    limits.webhookBytes,
    () => new RegraftError("too_large", `the body is over ${limits.webhookBytes} bytes (limits.webhook_bytes)`),
  );
  // The workflows may have been edited while the body was on its way.
  const hooks = admit(api, path, exchange, bytes);
  const proofs = triggers.hooksAt(path).map(({ trigger }) => trigger.header);
  const secrets = hooks.map(({ secret }) => secret);
  const event = {
    type: "webhook",
    path,
    headers: withoutCredentials(headers, proofs, secrets),
    query: withoutCredentials(readForm(url.slice(fullPath.length + 1)), [], secrets),
    body: readDelivery(bytes, headers, limits),
  };
  const trace = readTraceContext((name) => headers[name]);
  answer(
    exchange,
    await Promise.all(hooks.map(({ workflow, trigger }) => triggers.deliver({ workflow, trigger }, { event, trace }))),
  );
}

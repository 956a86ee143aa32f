import { literalTemplate } from "../expression/index.ts";
import type { Gate, Step } from "../model/workflow.ts";
import { finiteTimeout } from "./policies.ts";
import { entriesOf } from "./shape/collections.ts";
import type { GateSpec } from "./shape/step.ts";
import { complain, schemaAt, templateAt, type Site } from "./site.ts";

/** `notify` is the gate's notification, already compiled. */
export function buildGate(spec: GateSpec, notify: Step | undefined, site: Site): Gate {
  const approvers = entriesOf(spec.approvers).map(([name]) => name);
  const timeout = finiteTimeout(spec.timeout);
  if (spec.on_timeout === "escalate") {
    if (spec.escalate_to === undefined) {
      complain(
        site,
        ["on_timeout"],
        "on_timeout: escalate names nobody",
        "add escalate_to, with token names or groups",
      );
    }
    if (timeout === undefined) {
      complain(site, ["on_timeout"], "on_timeout: escalate needs a timeout", "add one, such as timeout: 1h");
    }
  } else if (spec.on_timeout !== undefined && spec.timeout === undefined) {
    complain(site, ["on_timeout"], "on_timeout is never used", "add a timeout, such as timeout: 1h, or remove it");
  } else if (spec.escalate_to !== undefined) {
    complain(site, ["escalate_to"], "escalate_to is never used", "add on_timeout: escalate, or remove it");
  }
  return {
    message: templateAt(site, "message", spec.message) ?? literalTemplate(`Run step "${site.self}"?`),
    payload: templateAt(site, "payload", spec.payload),
    schema: schemaAt(site, "schema", spec.schema),
    approvers,
    quorum: spec.quorum ?? 1,
    rejectQuorum: spec.reject_quorum ?? 1,
    allowSelf: spec.allow_self ?? approvers.length === 0,
    notify,
    timeout,
    onTimeout: spec.on_timeout ?? "reject",
    escalateTo: entriesOf(spec.escalate_to).map(([name]) => name),
  };
}

import fs from "node:fs";
import type { CheckedFile } from "../catalog/check.ts";
import { declarationOf } from "../catalog/scan.ts";
import { decodeFile, readDocument, readServer } from "../definition/index.ts";
import { compileTemplate } from "../expression/index.ts";
import { isObject, type Json } from "../model/json.ts";
import type { Limits } from "../model/limits.ts";
import type { Step, Workflow } from "../model/workflow.ts";

/** Something that a file names outright. What a template or code works out as it runs is not known. */
export interface Requirement {
  readonly kind: "secret" | "provider";
  readonly name: string;
}

const secrets = (names: readonly string[] = []): Requirement[] => names.map((name) => ({ kind: "secret", name }));

function providerIn(settings: Json | undefined): Requirement[] {
  if (!isObject(settings)) return [];
  const { provider, model } = settings;
  const name = provider ?? (typeof model === "string" ? /^([^/]+)\//.exec(model)?.[1] : undefined);
  return typeof name === "string" && !name.includes("{{") ? [{ kind: "provider", name }] : [];
}

function ofStep({ target, input, config, recovery, gates }: Step): Requirement[] {
  const asksModel = target.kind === "agent" || ["model", "llm", "planner"].includes(target.name);
  return [
    ...[input, config, recovery?.config].flatMap((template) => secrets(template?.references.secrets)),
    ...(asksModel ? [input, config].flatMap((template) => providerIn(template?.source)) : []),
    ...gates.flatMap(({ notify }) => (notify ? ofStep(notify) : [])),
  ];
}

function ofWorkflow({ steps, triggers }: Workflow): Requirement[] {
  const verifying = triggers.flatMap((trigger) => (trigger.kind === "webhook" ? trigger.secret : []));
  return [...secrets(verifying), ...steps.filter(({ disabled }) => !disabled).flatMap(ofStep)];
}

export function requirementsOf({ file, workflow, problems }: CheckedFile, limits: Limits): Requirement[] {
  if (workflow) return ofWorkflow(workflow);
  const form = declarationOf(file)?.form;
  if (form === undefined || problems.some(({ warning }) => !warning)) return [];
  const text = decodeFile(fs.readFileSync(file));
  if (form === "agent") return providerIn(readDocument(text, file, limits).document);
  const address = readServer({ file, text }, limits).value;
  if (!address) return [];
  return secrets(compileTemplate("url" in address ? address.headers : address.env, () => {}).references.secrets);
}

import { type Profile, readDocument } from "../definition/index.ts";
import type { OfferKind } from "../model/calls.ts";
import type { Problem } from "../model/errors.ts";
import { isObject } from "../model/json.ts";
import type { Limits } from "../model/limits.ts";
import { closest } from "../model/suggest.ts";
import { standsFor } from "../model/tool-pattern.ts";
import { ownScheduler, type Step, type Workflow } from "../model/workflow.ts";
import type { Source } from "./catalog.ts";
import { problemIn } from "./problems.ts";

export type NameKind = OfferKind | "workflow";

interface Use {
  /** Any of these will do. */
  readonly kinds: readonly NameKind[];
  readonly name: string;
  readonly step?: string;
  readonly field: string;
}

const builtInSchedulers = ["fifo", "priority", "shortest_job"];
/** Finding a line means parsing the text again on this thread, which a larger text would hold up. */
const locatedLength = 256 * 1024;

/** `fs.*` stands for each name that starts with `fs.`. */
const isAmong = (name: string, known: readonly string[]): boolean =>
  known.some((one) => one === name || (one.endsWith(".*") && name.startsWith(one.slice(0, -1))));

/** A warning at the first use of each name that nothing offers now. */
export function unknownNames(
  workflow: Workflow,
  source: Source,
  namesOf: (kind: NameKind) => readonly string[],
  limits: Limits,
): Problem[] {
  const own: Partial<Record<NameKind, string[]>> = { scheduler: builtInSchedulers, workflow: [workflow.id] };
  const scheduler: Use[] = [{ kinds: ["scheduler"], name: workflow.scheduler, field: "scheduler" }];
  const firstUses = new Map<string, Use>();
  for (const use of [...(workflow.scheduler === ownScheduler ? [] : scheduler), ...workflow.steps.flatMap(usesOf)]) {
    const what = `${use.kinds.map((kind) => (kind === "recovery" ? "recovery handler" : kind)).join(" or ")} "${use.name}"`;
    if (!firstUses.has(what)) firstUses.set(what, use);
  }

  let locate: ReturnType<typeof locator> | undefined;
  return [...firstUses].flatMap(([what, use]) => {
    const known = use.kinds.flatMap((kind) => [...namesOf(kind), ...(own[kind] ?? [])]);
    if (isAmong(use.name, known)) return [];
    const near = closest(use.name, known);
    const cure = use.kinds[0] === "workflow" ? "add it to workflows/" : "add a plugin that offers it to plugins/";
    const message = `${use.step === undefined ? "the workflow" : `step "${use.step}"`} uses the unknown ${what}`;
    locate ??= locator(source, limits);
    return { ...problemIn(source.file, message, near ? `did you mean "${near}"?` : cure, true), ...locate(use) };
  });
}

/** A warning for each tool of a profile that nothing offers now. A misspelt rule would hold no call. */
export function unknownTools(
  file: string,
  { tools }: Profile,
  namesOf: (kind: NameKind) => readonly string[],
): Problem[] {
  const known = [...namesOf("tool"), ...namesOf("agent")];
  return tools.flatMap(({ name, line, column }) => {
    if (isAmong(name, known) || namesOf("tool").some((tool) => standsFor(name, { kind: "tool", name: tool })))
      return [];
    const near = closest(name, known);
    const hint = near ? `did you mean "${near}"?` : "add a plugin that offers it to plugins/";
    return { ...problemIn(file, `the profile names the unknown tool "${name}"`, hint, true), line, column };
  });
}

/** The names in an agent's lists and rules, apart from patterns and templates. */
function listedBy({ source: { config }, approve = [] }: Step): string[] {
  const lists = isObject(config) ? [config.tools, config.allowed_tools].flat() : [];
  const names = [...lists, ...approve.map(({ tool }) => tool)].filter((name) => typeof name === "string");
  return names.filter((name) => !name.endsWith("*") && !name.includes("{{"));
}

function usesOf(whole: Step): Use[] {
  const {
    id: step,
    target: { kind, name },
    gates,
    recovery,
  } = whole;
  const uses: Use[] = [];
  if (kind === "tool" || kind === "workflow") uses.push({ kinds: [kind], name, step, field: kind });
  if (kind === "agent") uses.push({ kinds: [kind], name, step, field: "agent_type" });
  if (kind === "any") uses.push({ kinds: ["tool", "agent"], name, step, field: "type" });
  for (const listed of kind === "agent" ? listedBy(whole) : []) {
    uses.push({ kinds: ["tool", "agent"], name: listed, step, field: "config" });
  }
  for (const { notify } of gates) {
    if (notify) uses.push({ kinds: ["tool"], name: notify.target.name, step, field: "interrupt" });
  }
  if (recovery?.handler) uses.push({ kinds: ["recovery"], name: recovery.handler, step, field: "recovery_policy" });
  for (const replacement of recovery?.replacements ?? []) {
    const { tool, agent_type: agent } = replacement.with;
    if (typeof tool === "string") uses.push({ kinds: ["tool"], name: tool, step, field: "recovery_policy" });
    if (typeof agent === "string") uses.push({ kinds: ["agent"], name: agent, step, field: "recovery_policy" });
  }
  return uses;
}

function locator(source: Source, limits: Limits): (use: Use) => Pick<Problem, "line" | "column"> | undefined {
  if (!("text" in source) || source.text.length > locatedLength) return () => undefined;
  const parsed = readDocument(source.text, source.file, limits);
  const document = isObject(parsed.document) ? parsed.document : {};
  const list = "nodes" in document ? "nodes" : "steps";
  const entries = Array.isArray(document[list]) ? document[list] : [];
  return ({ step, field }) => {
    if (step === undefined) return parsed.locate([field]);
    const index = entries.findIndex((entry) => isObject(entry) && (entry.id === step || entry.id === Number(step)));
    return index < 0 ? undefined : parsed.locate([list, index, field]);
  };
}

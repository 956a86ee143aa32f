import { ancestors } from "../graph/dag.ts";
import type { Offer, SecretPlace } from "../model/calls.ts";
import { RegraftError } from "../model/errors.ts";
import { asText, fromText, isObject, type Json, type JsonObject, kindOf, toText } from "../model/json.ts";
import type { InsertionRules, Template } from "../model/template.ts";
import { type Names, namesFor } from "./bindings.ts";
import { resultsTextOf } from "./state/items.ts";
import { callInputOf, type Node, wholeOf } from "./state/node.ts";
import type { Turn } from "./turn.ts";

/** What an attempt is given. `input` is JSON text. */
export interface Rendered {
  readonly input: string;
  readonly config: JsonObject | undefined;
  /** The step with items whose whole result the input is. */
  readonly source?: Node | undefined;
}

/** What a step with no `input` gets. */
function defaultInput({ around }: Turn, node: Node, offer: Offer | undefined): Json {
  const subject = node.role === "round" ? (node.scope.owner ?? node) : node;
  if (subject.item) return subject.item.value;
  if (subject.role !== "step" || subject.step.target.kind === "func") return null;
  const dependencies = subject.place.incoming.map((edge) => edge.from.value);
  if (dependencies.length <= 1) return dependencies[0] ? dependencies[0].output : subject.scope.input;
  if (offer?.kind !== "agent") return Object.fromEntries(dependencies.map(({ key, output }) => [key, output]));
  const outputs = dependencies.filter(({ status }) => status === "completed").map(({ output }) => output);
  // Joined, they could be longer than any string.
  toText(outputs, "the input", { ...around.limits, valueDepth: Infinity });
  return outputs.map(asText).join("\n\n");
}

/** A field that forbids templates must not be filled from data by leaving `input` out either. */
function refuseForbiddenData(node: Node, input: Json, rules: InsertionRules): void {
  const field = Object.keys(rules).find(
    (name) => rules[name] === "forbid" && isObject(input) && Object.hasOwn(input, name),
  );
  if (field === undefined) return;
  throw new RegraftError(
    "template_forbidden",
    `"${field}" of ${node.step.target.name} must be written in the step's own input, and cannot come from data`,
  );
}

function inputOf(turn: Turn, node: Node, names: Names, offer: Offer | undefined): Json {
  if (node.step.input) return node.step.input.render(names, offer?.templates);
  const input = defaultInput(turn, node, offer);
  if (offer?.templates) refuseForbiddenData(node, input, offer.templates);
  return input;
}

/** The step whose very output a list is: one that `template` names, or else a lone dependency. */
export function stepThatGave({ scope, place }: Node, list: Json[], template: Template | undefined): Node | undefined {
  const steps = template?.references.steps.map((id) => scope.names.get(id)?.value) ?? [place.incoming[0]?.from.value];
  return steps.find((step) => step?.output === list);
}

/** Renders a node's input and config, with a mark where each secret goes. Throws what is wrong with them. */
export function render(turn: Turn, node: Node, offer: Offer | undefined, names = namesFor(turn, node)): Rendered {
  const config = node.step.config?.render(names);
  if (config !== undefined && !isObject(config)) {
    throw new RegraftError("invalid_input", `config must be a map, but it is ${kindOf(config)}`);
  }
  if (config) toText(config, "the config", turn.around.limits);
  const given = node.step.input ? undefined : callInputOf(node);
  if (given !== undefined) return { config, input: given };
  const input = inputOf(turn, node, names, offer);
  const write = (value: Json): string => toText(value, "the input", turn.around.limits);
  const source = Array.isArray(input) ? stepThatGave(wholeOf(node), input, node.step.input) : undefined;
  return source?.inner?.kind === "items"
    ? { config, input: resultsTextOf(source, write), source }
    : { config, input: write(input) };
}

export function usesSecrets({ step, call }: Node): boolean {
  return Boolean(
    step.input?.references.secrets.length || step.config?.references.secrets.length || call?.spec.secrets?.length,
  );
}

function insert(value: Json, path: SecretPlace["path"], text: string): Json {
  const [key, ...rest] = path;
  if (key === undefined) return text;
  if (Array.isArray(value)) return value.map((part, index) => (index === key ? insert(part, rest, text) : part));
  return isObject(value) ? { ...value, [key]: insert(value[key] ?? null, rest, text) } : value;
}

/**
 * Renders with the real secrets, for the call alone. What an expression makes of a secret, such as one field of a JSON
 * credential, is a secret too. What it gives whatever the secret is, is not.
 */
export function reveal(turn: Turn, node: Node, offer: Offer | undefined): Rendered & { readonly secrets: string[] } {
  const names = namesFor(turn, node);
  const harmless = (names.made = new Set<string>());
  render(turn, node, offer, names);
  const made = (names.made = new Set<string>());
  const secrets: string[] = (names.revealed = []);
  const { input, config } = render(turn, node, offer, names);
  const derived = [...made].filter((text) => !harmless.has(text) && !secrets.some((secret) => text.includes(secret)));
  const places = node.step.input ? undefined : node.call?.spec.secrets;
  const filled = places?.reduce(
    (value, { path, name, prefix = "" }) => insert(value, path, prefix + names.secret(name)),
    fromText(input),
  );
  return { input: filled === undefined ? input : JSON.stringify(filled), config, secrets: [...secrets, ...derived] };
}

/** What a builder's function or predicate sees: the input, and its ancestors' results and writes, the nearest last. */
export function sharedState(node: Node): JsonObject {
  const earlier = [...ancestors(node.place)].toSorted((a, b) => a.rank - b.rank || a.value.number - b.value.number);
  const entries = earlier.flatMap(({ value }): [string, Json][] =>
    value.status === "completed" ? [[value.key, value.output], ...Object.entries(value.writes ?? {})] : [],
  );
  return Object.fromEntries([["input", node.scope.input], ...entries]);
}

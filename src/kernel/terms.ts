import type { Offer } from "../model/calls.ts";
import { RegraftError } from "../model/errors.ts";
import { asText, type Json, type JsonObject } from "../model/json.ts";
import { didYouMean } from "../model/suggest.ts";
import type { Surroundings } from "./protocol.ts";
import { checkRules, checkToolName } from "./requirements.ts";
import type { Node } from "./state/node.ts";
import { type RecordedTerms, rulesOfProfiles } from "./state/terms.ts";
import type { Turn } from "./turn.ts";

// The settings of an agent that the engine itself acts on, whoever wrote the agent.

/** A setting that is null, as a template gives for a blank, is as good as left out. */
function layered(layers: readonly JsonObject[]): JsonObject {
  return Object.fromEntries(layers.flatMap((layer) => Object.entries(layer).filter(([, value]) => value !== null)));
}

/** The profile that an agent is, and then the one that its config names. */
export function profilesOf(around: Surroundings, offer: Offer | undefined, named: Json | undefined): JsonObject[] {
  const other = typeof named === "string" ? around.offer("agent", named) : undefined;
  return [offer, other].flatMap((each) => (each?.preset ? [each.preset.config] : []));
}

/** An agent's rendered config over its profiles, as they are now. */
export function settingsOf(around: Surroundings, offer: Offer, config: JsonObject): JsonObject {
  return layered([...profilesOf(around, offer, config.profile), config]);
}

function checkProfile(around: Surroundings, named: Json, user: string): void {
  const name = asText(named);
  if (around.offer("agent", name)?.preset) return;
  const known = around.offers().flatMap((offer) => (offer.preset ? offer.name : []));
  const advice = didYouMean(name, known) || `; add plugins/${name}.agent.yaml, or see "regraft plugins"`;
  throw new RegraftError("unknown_tool", `${user} needs the profile "${name}", which is unknown${advice}`);
}

function refuseSetting(name: string, wanted: string): never {
  throw new RegraftError("invalid_input", `config.${name} must be ${wanted}`);
}

function readList(around: Surroundings, settings: JsonObject, field: string, user: string): string[] | undefined {
  const given = settings[field];
  if (given === undefined) return undefined;
  return (Array.isArray(given) ? given : [given]).map((name) => {
    if (typeof name !== "string") return refuseSetting(field, "a list of names, such as [file, github.*]");
    checkToolName(around, name, `${field} of ${user}`);
    return name;
  });
}

function checkDepth({ limits }: Surroundings, node: Node): void {
  let depth = 0;
  for (let at = node.scope.owner; at; at = at.scope.owner) if (at.terms) depth++;
  if (depth < limits.workflowDepth) return;
  throw new RegraftError(
    "too_deep",
    `agents are nested more than ${limits.workflowDepth} deep (limits.workflow_depth); does "${node.step.target.name}" call itself without end?`,
  );
}

/** The terms of an agent that is about to start, given its step's rendered config. Throws what is wrong with them. */
export function settleTerms({ run, around }: Turn, node: Node, offer: Offer, config: JsonObject = {}): RecordedTerms {
  const user = `agent "${node.path}"`;
  const { profile = null } = config;
  checkDepth(around, node);
  if (profile !== null) checkProfile(around, profile, user);
  const profiles = profilesOf(around, offer, profile);
  checkRules(around, [...rulesOfProfiles(run.library, profiles), ...(node.step.approve ?? [])], user);
  const settings = settingsOf(around, offer, config);
  const { cwd, max_cost_usd: cost } = settings;
  if (cwd !== undefined && (typeof cwd !== "string" || cwd === "")) refuseSetting("cwd", "a folder's path");
  if (cost !== undefined && (typeof cost !== "number" || cost < 0)) refuseSetting("max_cost_usd", "a number from 0");
  const tools = readList(around, settings, "tools", user);
  const allowed = readList(around, settings, "allowed_tools", user);
  return {
    ...(offer.preset && { function: offer.preset.name }),
    ...(profiles.length > 0 && { profiles }),
    ...(tools && { tools }),
    ...(allowed && { allowed_tools: allowed }),
    ...(cwd !== undefined && { cwd }),
    ...(cost !== undefined && { max_cost_usd: cost }),
  };
}

/** An agent's `ctx.config`: its profiles, under the step's `output_schema` as `schema`, under the step's config. */
export function configOf({ terms, step }: Node, config: JsonObject | undefined): JsonObject | undefined {
  if (!terms || (!terms.profiles && !step.outputSchema)) return config;
  const under = layered([...(terms.profiles ?? []), { schema: step.outputSchema?.source ?? null }]);
  return { ...config, ...layered([under, config ?? {}]) };
}

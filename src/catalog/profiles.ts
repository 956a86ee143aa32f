import type { Mention, Profile } from "../definition/index.ts";
import type { Offer } from "../model/calls.ts";
import type { Problem } from "../model/errors.ts";
import { hashOf } from "../model/hash.ts";
import type { Json, JsonObject } from "../model/json.ts";
import { closest } from "../model/suggest.ts";
import type { PluginEntry } from "./catalog.ts";
import type { Content, FileState, Plugin } from "./load-file.ts";
import { declarationOf } from "./scan.ts";

type Source = Pick<FileState, "file" | "profile" | "content">;

/** A file's content with what it takes from elsewhere, such as its parents. With a problem, it is the last good one. */
export interface Linked {
  readonly content: Content | undefined;
  readonly problem?: Problem | undefined;
}

/** The agent that every profile is made of. */
const baseAgent = "llm";

const nameOf = (file: string): string => declarationOf(file)?.name ?? "";

const configOf = (content: Content | undefined): JsonObject | undefined =>
  content?.kind === "plugin" ? content.offers[0]?.preset?.config : undefined;

/** Its offer has no code until it is known which plugin's `llm` is in use. */
function pluginOf(name: string, { description, settings, approve }: Profile, inherited: JsonObject = {}): Plugin {
  const rules: Json[] = [...(Array.isArray(inherited.approve) ? inherited.approve : []), ...approve];
  const config = { ...inherited, ...settings, ...(rules.length > 0 && { approve: rules }) };
  const preset = { name: baseAgent, config };
  const offer: Offer = { kind: "agent", name, description, code: "", durable: true, preset };
  return { kind: "plugin", name: `${name}.agent`, code: hashOf(JSON.stringify(offer)), offers: [offer] };
}

/** Lays each profile over its parent. The result is by file. Of two files with one name, the first is the parent. */
export function linkProfiles(sources: readonly Source[]): Map<string, Linked> {
  const profiles = sources.filter(({ file }) => declarationOf(file)?.form === "agent");
  const byName = new Map(profiles.toReversed().map((source) => [nameOf(source.file), source]));
  const linked = new Map<string, Linked>();

  function refuse({ file, content }: Source, { line, column }: Mention, message: string, hint: string): void {
    linked.set(file, { content, problem: { file, line, column, message, hint, warning: false } });
  }

  function refuseCycle(ring: readonly Source[]): void {
    const names = ring.map(({ file }) => nameOf(file));
    for (const [index, source] of ring.entries()) {
      const round = [...names.slice(index), ...names.slice(0, index + 1)].join(" → ");
      const parent = source.profile?.parent;
      if (parent) refuse(source, parent, `profiles extend each other in a cycle: ${round}`, "remove one extends");
    }
  }

  /** Its parent, if it has one, is linked already. */
  function link(source: Source): void {
    const { file, profile, content } = source;
    const name = nameOf(file);
    if (!profile?.parent) return void linked.set(file, { content: profile ? pluginOf(name, profile) : content });
    const { parent } = profile;
    const found = byName.get(parent.name);
    const inherited = found && configOf(linked.get(found.file)?.content);
    if (inherited) return void linked.set(file, { content: pluginOf(name, profile, inherited) });
    if (found) return refuse(source, parent, `extends "${parent.name}", which is not loaded`, `mend ${found.file}`);
    const near = closest(parent.name, byName.keys());
    const hint = near && near !== name ? `did you mean "${near}"?` : `add plugins/${parent.name}.agent.yaml`;
    refuse(source, parent, `extends the unknown profile "${parent.name}"`, hint);
  }

  for (const first of profiles) {
    const line = new Set<Source>();
    let next: Source | undefined = first;
    for (; next && !linked.has(next.file) && !line.has(next); next = byName.get(next.profile?.parent?.name ?? "")) {
      line.add(next);
    }
    const chain = [...line];
    if (next && line.has(next)) refuseCycle(chain.splice(chain.indexOf(next)));
    for (const source of chain.toReversed()) link(source);
  }
  return linked;
}

/** Gives each profile the code of the `llm` in use, or of the bundled one if a profile has taken that name. */
export function bindProfiles(entries: readonly PluginEntry[], bundled: readonly Plugin[]): PluginEntry[] {
  const isBase = ({ kind, name, preset }: Offer): boolean => kind === "agent" && name === baseAgent && !preset;
  const base = [...entries, ...bundled].flatMap(({ offers }) => offers).find(isBase);
  const bind = (offer: Offer): Offer[] => {
    if (!offer.preset) return [offer];
    return base ? [{ ...base, ...offer, code: base.code }] : [];
  };
  return entries.map((entry) => ({ ...entry, offers: entry.offers.flatMap(bind) }));
}

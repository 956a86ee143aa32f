import type { Offer, OfferKind } from "../model/calls.ts";
import type { Problem } from "../model/errors.ts";
import type { Workflow } from "../model/workflow.ts";
import type { PluginEntry } from "./catalog.ts";
import type { Content, FileState, Plugin } from "./load-file.ts";
import { problemIn } from "./problems.ts";
import { bindProfiles } from "./profiles.ts";
import type { Kind } from "./scan.ts";

/** The file that holds each name, by `claimOf`. It is empty for a module of the embedding application. */
export type Holders = ReadonlyMap<string, string>;

export const claimOf = (kind: Kind | OfferKind, name: string): string => `${kind} "${name}"`;

/** Where a file stands, once it is known who holds each name. */
export interface Standing {
  readonly kind: Kind;
  readonly file: string;
  readonly name: string;
  /** Of its version in use; empty if none is. */
  readonly hash: string;
  readonly problems: readonly Problem[];
}

export interface Claimants {
  readonly bundled: readonly Plugin[];
  readonly adopted: readonly Content[];
  readonly files: readonly FileState[];
  readonly isRegistered: (id: string) => boolean;
}

export interface Settlement {
  readonly holders: Holders;
  readonly workflows: readonly { readonly workflow: Workflow; readonly file: string }[];
  readonly plugins: readonly PluginEntry[];
  readonly standings: ReadonlyMap<string, Standing>;
}

const nameOf = (content: Content): string => (content.kind === "plugin" ? content.name : content.workflow.id);
export const mainClaim = (content: Content): string => claimOf(content.kind, nameOf(content));
export const offerClaims = (content: Content): string[] =>
  content.kind === "plugin" ? content.offers.map(({ kind, name }) => claimOf(kind, name)) : [];

/**
 * Decides who has each name: the embedding application, or else whoever had it `before`, or else the first file. A
 * plugin that loses its own name offers nothing, and a bundled plugin offers what nobody else does.
 */
export function settleClaims({ bundled, adopted, files, isRegistered }: Claimants, before: Holders): Settlement {
  const holders = new Map<string, string>();
  const conflicts = new Map<string, Problem[]>();
  const conflict = (file: string, message: string, hint: string): void =>
    void conflicts.set(file, [...(conflicts.get(file) ?? []), problemIn(file, message, hint)]);

  function award(among: readonly { file: string; content: Content }[], claims: (content: Content) => string[]): void {
    const bids = among.flatMap(({ file, content }) => claims(content).map((claim) => ({ claim, file })));
    const senior = bids.filter(({ claim, file }) => file === "" || before.get(claim) === file);
    for (const { claim, file } of [...senior, ...bids]) if (!holders.has(claim)) holders.set(claim, file);
    for (const { claim, file } of bids.filter((bid) => holders.get(bid.claim) !== bid.file)) {
      const holder = holders.get(claim) || "the application's own modules";
      conflict(
        file,
        `${claim} is in both ${holder} and ${file}`,
        `the one in ${holder} is in use; rename or remove one`,
      );
    }
  }

  const claimants = adopted.map((content) => ({ file: "", content }));
  for (const { file, content } of files) {
    if (content?.kind === "workflow" && isRegistered(content.workflow.id)) {
      const hint = "the registered one is in use; delete it, or give this file another id";
      conflict(file, `${mainClaim(content)} is both registered through the API and in ${file}`, hint);
    } else if (content) claimants.push({ file, content });
  }
  award(claimants, (content) => [mainClaim(content)]);
  const winners = claimants.filter(({ file, content }) => holders.get(mainClaim(content)) === file);
  award(winners, offerClaims);

  const entry = ({ name, code, offers }: Plugin, file: string, holder: string | undefined): PluginEntry => {
    const isHeld = (offer: Offer): boolean => holders.get(claimOf(offer.kind, offer.name)) === holder;
    return { name, file, code, offers: offers.filter(isHeld) };
  };
  const standing = ({ kind, file, content, problems }: FileState): Standing => ({
    kind,
    file,
    name: content ? nameOf(content) : "",
    hash: content && holders.get(mainClaim(content)) === file ? hashOfContent(content) : "",
    problems: [...problems, ...(conflicts.get(file) ?? [])],
  });
  const plugins = [
    ...winners.flatMap(({ file, content }) => (content.kind === "plugin" ? entry(content, file, file) : [])),
    ...bundled.map((plugin) => entry(plugin, "", undefined)),
  ];
  return {
    holders,
    workflows: winners.flatMap(({ file, content }) =>
      content.kind === "workflow" ? { workflow: content.workflow, file } : [],
    ),
    plugins: bindProfiles(plugins, bundled),
    standings: new Map(files.map((state) => [state.file, standing(state)])),
  };
}

const hashOfContent = (content: Content): string => (content.kind === "plugin" ? content.code : content.workflow.hash);

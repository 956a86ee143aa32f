import fs from "node:fs/promises";
import path from "node:path";
import { decodeFile, type Profile, readWorkflow } from "../definition/index.ts";
import type { Problem } from "../model/errors.ts";
import type { Workflow } from "../model/workflow.ts";
import type { Source } from "./catalog.ts";
import { mainClaim, offerClaims } from "./claims.ts";
import { type Content, inspectModule, type LoaderOptions, readDeclaration } from "./load-file.ts";
import { problemIn, problemsOf } from "./problems.ts";
import { type Linked, linkProfiles } from "./profiles.ts";
import {
  type Candidate,
  declarationOf,
  folderOf,
  isModule,
  type Kind,
  looksLikeCode,
  scanFolder,
  wrongExtension,
} from "./scan.ts";
import { type NameKind, unknownNames, unknownTools } from "./unknown-names.ts";

/** What to check. Paths are relative to the root, or absolute. */
export type Subject =
  /** `remoteTools` are those that its daemon knows, since no file names them. */
  | { readonly project: string; readonly remoteTools?: readonly string[] | undefined }
  /** Holds plugins if it is called `plugins`, and otherwise workflows. */
  | { readonly folder: string }
  | { readonly file: string; readonly text: string };

export interface CheckedFile {
  readonly file: string;
  /** Absent for a plugin, and for a file that cannot be used. */
  readonly workflow?: Workflow | undefined;
  readonly problems: readonly Problem[];
}

type Listed = Partial<Candidate> & { readonly file: string; readonly text?: string; readonly inProject?: boolean };

interface Reading extends Listed {
  readonly content?: Content | undefined;
  readonly profile?: Profile | undefined;
  readonly problems: readonly Problem[];
}

function list(subject: Subject, root: string): Listed[] {
  const scan = (kind: Kind, folder: string): Candidate[] =>
    scanFolder(root, kind, path.relative(root, path.resolve(root, folder)) || ".");
  if ("file" in subject) {
    const misnamed = looksLikeCode(subject.file) && !isModule(subject.file);
    const [folder, name] = [path.dirname(subject.file), path.basename(subject.file)];
    const isPlugin = path.basename(path.resolve(root, folder)) === folderOf.plugin;
    const found = isPlugin ? scan("plugin", folder).find(({ file }) => path.basename(file) === name) : undefined;
    return [{ ...subject, refusal: misnamed ? wrongExtension(subject.file, false) : found?.refusal }];
  }
  if ("folder" in subject) {
    const name = path.basename(path.resolve(root, subject.folder));
    const kind = name === folderOf.plugin ? "plugin" : "workflow";
    // A folder of any other name may hold modules of either kind.
    return scan(kind, subject.folder).map((found) => ({ ...found, kind: name === folderOf[kind] ? kind : undefined }));
  }
  return (["workflow", "plugin"] as const)
    .flatMap((kind) => scan(kind, path.join(subject.project, folderOf[kind])))
    .map((found) => ({ ...found, inProject: true }));
}

async function read(listed: Listed, options: LoaderOptions): Promise<Reading> {
  const { root, host, limits } = options;
  const { file, refusal } = listed;
  if (refusal) return { ...listed, problems: [refusal] };
  try {
    if (isModule(file)) {
      const bundle = await host.bundle(path.resolve(root, file));
      return { ...listed, content: await inspectModule(listed, bundle, options), problems: [] };
    }
    const text = listed.text ?? decodeFile(await fs.readFile(path.resolve(root, file)));
    if (listed.kind !== "workflow" && declarationOf(file))
      return { ...listed, ...readDeclaration({ file, text }, limits) };
    const { workflow, problems } = readWorkflow({ file, text }, limits);
    return { ...listed, text, content: workflow && { kind: "workflow", workflow }, problems };
  } catch (error) {
    return { ...listed, problems: problemsOf(error, root, file) };
  }
}

/** A profile's parents are in its own folder, whether or not they are being checked. */
async function withParents(readings: readonly Reading[], options: LoaderOptions): Promise<Reading[]> {
  const { root } = options;
  const placeOf = ({ file }: Listed): string => path.resolve(root, file);
  const profiles = new Map(readings.filter(({ profile }) => profile).map((one) => [placeOf(one), one]));
  const linked = new Map<string, Linked>();
  for (const folder of new Set([...profiles.keys()].map((place) => path.dirname(place)))) {
    const beside = scanFolder(root, "plugin", path.relative(root, folder) || ".");
    const family: Reading[] = [];
    for (const found of beside.filter(({ file }) => declarationOf(file))) {
      family.push(profiles.get(placeOf(found)) ?? (await read(found, options)));
    }
    for (const [file, link] of linkProfiles(family)) linked.set(file, link);
  }
  return readings.map((reading) => {
    const { content = reading.content, problem = [] } = linked.get(reading.file) ?? {};
    return { ...reading, content, problems: reading.problems.concat(problem) };
  });
}

/** The names of that kind which a run could use, were these the only files. */
function namesIn(contents: readonly Content[], kind: NameKind): string[] {
  return contents.flatMap((content) => {
    if (content.kind === "workflow") return kind === "workflow" ? content.workflow.id : [];
    // A check starts no server, so any name under it will do.
    if (content.server) return kind === "tool" ? `${content.server.name}.*` : [];
    return content.offers.filter((offer) => offer.kind === kind).map(({ name }) => name);
  });
}

/**
 * Reads files as the daemon would, and keeps nothing. Only of a whole project is it known what the plugins offer, so
 * only there do unknown names get a warning.
 */
export async function checkFiles(subjects: readonly Subject[], options: LoaderOptions): Promise<CheckedFile[]> {
  const { root, host, limits } = options;
  const listed = subjects.flatMap((subject) => list(subject, root));
  const separate: Reading[] = [];
  for (const found of new Map(listed.map((one) => [path.resolve(root, one.file), one])).values()) {
    separate.push(await read(found, options));
  }
  const readings = await withParents(separate, options);

  const bundled = readings.some(({ inProject }) => inProject) ? await host.bundled() : [];
  const contents: Content[] = [
    ...readings.flatMap(({ content }) => content ?? []),
    ...bundled.flatMap(({ manifest }) => (manifest.kind === "plugin" ? manifest : [])),
  ];
  const remoteTools = subjects.flatMap((subject) => ("project" in subject && subject.remoteTools) || []);
  const namesOf = (kind: NameKind): string[] => [...namesIn(contents, kind), ...(kind === "tool" ? remoteTools : [])];
  const holders = new Map<string, string>();
  return readings.map(({ file, text, content, profile, inProject, problems }) => {
    const clashes = (content ? [mainClaim(content), ...offerClaims(content)] : []).flatMap((claim) => {
      const holder = holders.get(claim);
      if (holder) return problemIn(file, `${holder} has the ${claim} too`, "change it in one of the two files");
      holders.set(claim, file);
      return [];
    });
    const workflow = content?.kind === "workflow" ? content.workflow : undefined;
    const source: Source = text === undefined ? { file, document: {} } : { file, text };
    const unknown = [
      ...(workflow && inProject ? unknownNames(workflow, source, namesOf, limits) : []),
      ...(profile && inProject ? unknownTools(file, profile, namesOf) : []),
    ];
    return { file, workflow, problems: [...problems, ...clashes, ...unknown] };
  });
}

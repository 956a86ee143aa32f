import fs from "node:fs/promises";
import path from "node:path";
import { decodeFile, readWorkflow } from "../definition/index.ts";
import type { Problem } from "../model/errors.ts";
import type { Workflow } from "../model/workflow.ts";
import type { Source } from "./catalog.ts";
import { mainClaim, offerClaims } from "./claims.ts";
import { type Content, inspectModule, type LoaderOptions } from "./load-file.ts";
import { problemIn, problemsOf } from "./problems.ts";
import { type Candidate, folderOf, isModule, type Kind, looksLikeCode, scanFolder, wrongExtension } from "./scan.ts";
import { type NameKind, unknownNames } from "./unknown-names.ts";

/** What to check. Paths are relative to the root, or absolute. */
export type Subject =
  | { readonly project: string }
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
  readonly problems: readonly Problem[];
}

function list(subject: Subject, root: string): Listed[] {
  const scan = (kind: Kind, folder: string): Candidate[] =>
    scanFolder(root, kind, path.relative(root, path.resolve(root, folder)) || ".");
  if ("file" in subject) {
    const misnamed = looksLikeCode(subject.file) && !isModule(subject.file);
    return [{ ...subject, refusal: misnamed ? wrongExtension(subject.file, false) : undefined }];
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
    const { workflow, problems } = readWorkflow({ file, text }, limits);
    return { ...listed, text, content: workflow && { kind: "workflow", workflow }, problems };
  } catch (error) {
    return { ...listed, problems: problemsOf(error, root, file) };
  }
}

/** The names of that kind which a run could use, were these the only files. */
function namesIn(contents: readonly Content[], kind: NameKind): string[] {
  return contents.flatMap((content) => {
    if (content.kind === "workflow") return kind === "workflow" ? content.workflow.id : [];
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
  const readings: Reading[] = [];
  for (const found of new Map(listed.map((one) => [path.resolve(root, one.file), one])).values()) {
    readings.push(await read(found, options));
  }

  const bundled = readings.some(({ inProject }) => inProject) ? await host.bundled() : [];
  const contents = [
    ...readings.flatMap(({ content }) => content ?? []),
    ...bundled.flatMap(({ manifest }) => (manifest.kind === "plugin" ? manifest : [])),
  ];
  const holders = new Map<string, string>();
  return readings.map(({ file, text, content, inProject, problems }) => {
    const clashes = (content ? [mainClaim(content), ...offerClaims(content)] : []).flatMap((claim) => {
      const holder = holders.get(claim);
      if (holder) return problemIn(file, `${holder} has the ${claim} too`, "change it in one of the two files");
      holders.set(claim, file);
      return [];
    });
    const workflow = content?.kind === "workflow" ? content.workflow : undefined;
    const source: Source = text === undefined ? { file, document: {} } : { file, text };
    const unknown =
      workflow && inProject ? unknownNames(workflow, source, (kind) => namesIn(contents, kind), limits) : [];
    return { file, workflow, problems: [...problems, ...clashes, ...unknown] };
  });
}

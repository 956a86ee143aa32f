import fs from "node:fs/promises";
import path from "node:path";
import {
  compileDefinition,
  decodeFile,
  type Profile,
  readProfile,
  readServer,
  readWorkflowAsync,
} from "../definition/index.ts";
import type { Bundle, Host, Manifest } from "../host/host.ts";
import { type Problem, refuseFile } from "../model/errors.ts";
import { hashOf } from "../model/hash.ts";
import type { Limits } from "../model/limits.ts";
import type { McpServer } from "../model/mcp.ts";
import type { Workflow } from "../model/workflow.ts";
import { pluginOfServer } from "./listings.ts";
import { problemIn, problemsOf } from "./problems.ts";
import { type Candidate, declarationOf, folderOf, isModule, type Kind } from "./scan.ts";
import { type Stamps, stampsOf } from "./stamps.ts";

export type Plugin = Extract<Manifest, { kind: "plugin" }> & {
  /** For an MCP server. */
  readonly server?: McpServer;
  /** Whether this version of the server has listed its tools. */
  readonly listed?: boolean;
};
export type Content = Plugin | { readonly kind: "workflow"; readonly workflow: Workflow };

/** What is known of one file. */
export interface FileState {
  readonly kind: Kind;
  readonly file: string;
  /** The file is loaded again once any of these changes. */
  readonly stamps: Stamps;
  /** Its last good version. */
  readonly content?: Content | undefined;
  /** For a profile, its last good text. Its `content` is made of this and of its parents. */
  readonly profile?: Profile | undefined;
  /** Those of its latest version. */
  readonly problems: readonly Problem[];
  /** Set until the bundle is in the store. */
  readonly bundle?: Bundle | undefined;
}

/** Never rejects: a failure is in the result's problems. */
export type LoadFile = (candidate: Candidate, previous: FileState | undefined) => Promise<FileState>;

type Loaded = Pick<FileState, "content" | "profile" | "problems" | "bundle">;

export function contentOf(manifest: Manifest, limits: Limits): Content {
  if (manifest.kind === "plugin") return manifest;
  return { kind: "workflow", workflow: compileDefinition(manifest.definition, limits) };
}

export function codeOf(content: Content | undefined): string | undefined {
  return content?.kind === "plugin" ? (content.server?.code ?? content.code) : content?.workflow.definition.code;
}

export interface LoaderOptions {
  readonly root: string;
  readonly host: Host;
  readonly limits: Limits;
}

/** Runs a module's top level, and throws its problems. With a `kind`, a module of the other kind is one. */
export async function inspectModule(
  { kind, file }: { readonly kind?: Kind | undefined; readonly file: string },
  { code, text }: Bundle,
  { root, host, limits }: LoaderOptions,
): Promise<Content> {
  const manifest = await host.inspect({ code, text });
  if (kind && manifest.kind !== kind) {
    const hint = `move it to ${folderOf[manifest.kind]}/`;
    throw refuseFile("invalid_plugin", [problemIn(file, `this is a ${manifest.kind}, not a ${kind}`, hint)]);
  }
  try {
    return contentOf(manifest, limits);
  } catch (error) {
    // These cite the compiled document, which the author never sees.
    const problems = problemsOf(error, root, file).map((problem) => ({ ...problem, file, line: 0, column: 0 }));
    throw refuseFile("invalid_workflow", problems);
  }
}

/** Reads a profile or an MCP server. */
export function readDeclaration(
  source: { readonly file: string; readonly text: string },
  limits: Limits,
  last?: Content,
): Loaded {
  const { file } = source;
  const { name = "", form } = declarationOf(file) ?? {};
  if (!/^[\p{L}\p{N}_][\p{L}\p{M}\p{N}_.-]*$/u.test(name)) {
    return {
      problems: [problemIn(file, `"${name}" cannot be a name`, "name the file with letters, digits, _ - and .")],
    };
  }
  if (form === "mcp") {
    const { value: address, problems } = readServer(source, limits);
    const server = address && { name, address, code: hashOf(JSON.stringify([name, address])) };
    return { content: server && pluginOfServer(server, last?.kind === "plugin" ? last.offers : [], false), problems };
  }
  const { value: profile, problems } = readProfile(source, limits);
  return { profile, problems };
}

export function createFileLoader(options: LoaderOptions): LoadFile {
  const { root, host, limits } = options;

  async function loadDocument({ kind, file }: Candidate, last: Content | undefined): Promise<Loaded> {
    const { size } = await fs.stat(path.join(root, file));
    if (size > limits.fileBytes) {
      const message = `the file is ${size} bytes, over the limit of ${limits.fileBytes} (limits.file_bytes)`;
      return { problems: [problemIn(file, message, "split it into nested workflows, or raise the limit")] };
    }
    const text = decodeFile(await fs.readFile(path.join(root, file)));
    if (kind === "plugin") return readDeclaration({ file, text }, limits, last);
    const { workflow, problems } = await readWorkflowAsync({ file, text }, limits);
    return { content: workflow && { kind: "workflow", workflow }, problems };
  }

  async function loadModule({ kind, file }: Candidate, inputs: string[], last: Content | undefined): Promise<Loaded> {
    const bundle = await host.bundle(path.join(root, file));
    inputs.push(...bundle.inputs);
    if (bundle.code === codeOf(last)) return { content: last, problems: [] };
    return { content: await inspectModule({ kind, file }, bundle, options), problems: [], bundle };
  }

  /** Where a broken module is likely to be mended. A folder's stamp changes when a missing file appears in it. */
  function suspects(file: string, problems: readonly Problem[], built: boolean, previous: Stamps): string[] {
    const files = [file, ...problems.map((problem) => problem.file)].map((name) => path.resolve(root, name));
    const folders = files.map((name) => path.dirname(name));
    const packages = [root, ...folders].map((folder) => path.join(folder, "node_modules"));
    // A build that fails does not list its inputs.
    return built ? packages : [...packages, ...files, ...folders, ...previous.map(([name]) => name)];
  }

  return async (candidate, previous) => {
    const { kind, file } = candidate;
    const began = Date.now();
    const inputs = [path.join(root, file)];
    // With no stamps it may be from another release, whose manifest of the same bundle could differ.
    const last = previous?.stamps.length ? previous.content : undefined;
    const loading = isModule(file) ? loadModule(candidate, inputs, last) : loadDocument(candidate, previous?.content);
    const loaded = await loading.catch((error: unknown): Loaded => ({ problems: problemsOf(error, root, file) }));
    if (!loaded.content && isModule(file))
      inputs.push(...suspects(file, loaded.problems, inputs.length > 1, previous?.stamps ?? []));
    const { content = previous?.content, profile = previous?.profile } = loaded;
    return { ...loaded, kind, file, stamps: stampsOf(inputs, began), content, profile };
  };
}

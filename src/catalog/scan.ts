import fs from "node:fs";
import path from "node:path";
import { messageOf, type Problem } from "../model/errors.ts";
import { problemIn } from "./problems.ts";

export type Kind = "workflow" | "plugin";

export const folderOf = { workflow: "workflows", plugin: "plugins" } as const satisfies Record<Kind, string>;

/** Something in a folder that asks to be loaded. */
export interface Candidate {
  readonly kind: Kind;
  /** Relative to the project folder, with forward slashes. */
  readonly file: string;
  /** Why it cannot be loaded. What was loaded from it, or from below it, stays. */
  readonly refusal?: Problem;
}

const moduleExtensions = [".ts", ".js", ".mjs"];
const documentExtensions = [".yaml", ".yml", ".json"];
const otherModuleExtensions = [".cjs", ".cts", ".mts", ".jsx", ".tsx"];

/** Private names, editors' lock and backup files, declarations, and what a package manager or a compiler reads. */
const notLoaded = /^[_.#~]|\.d\.[cm]?ts$|^(node_modules|package(-lock)?\.json|pnpm-lock\.yaml|[jt]sconfig\.json)$/;

export const isModule = (file: string): boolean => moduleExtensions.includes(path.extname(file));

export const looksLikeCode = (file: string): boolean =>
  [...moduleExtensions, ...otherModuleExtensions].includes(path.extname(file).toLowerCase());

/** What a plugin file with no code declares, by its name: a profile or an MCP server. */
export function declarationOf(file: string): { readonly form: "agent" | "mcp"; readonly name: string } | undefined {
  const [, name, form] = /^(.+)\.(agent|mcp)\.ya?ml$/i.exec(path.basename(file)) ?? [];
  return name === undefined ? undefined : { name, form: form?.toLowerCase() === "agent" ? "agent" : "mcp" };
}

function strayYaml(file: string): Problem {
  const stem = path.basename(file).split(".")[0];
  const hint = `name it ${stem}.agent.yaml for a profile, or ${stem}.mcp.yaml for an MCP server; a workflow belongs in workflows/, and data may have a name that starts with _`;
  return problemIn(file, "this YAML file is not loaded", hint, true);
}

export function wrongExtension(file: string, warning: boolean): Problem {
  const hint = "rename it to .ts, .js or .mjs, or start its name with _";
  return problemIn(file, `${path.extname(file)} files are not loaded`, hint, warning);
}

/** Lists both folders of a project, in a stable order. It reads no file. */
export function scanProject(root: string): Candidate[] {
  return [...scanFolder(root, "plugin"), ...scanFolder(root, "workflow")];
}

/** Lists the folder `top`, which is relative to `root`, by the rules for that kind. */
export function scanFolder(root: string, kind: Kind, top: string = folderOf[kind]): Candidate[] {
  const found: Candidate[] = [];
  const entered = new Set<string>();
  const real = (file: string): string => fs.realpathSync.native(path.join(root, file));
  const refuse = (file: string, message: string, hint: string): void =>
    void found.push({ kind, file, refusal: problemIn(file, message, hint) });

  function visit(file: string, entry: fs.Dirent): void {
    const linked = entry.isSymbolicLink();
    if (linked && kind === "workflow" && !`${real(file)}${path.sep}`.startsWith(`${real(top)}${path.sep}`)) {
      return refuse(file, `this link leads outside ${top}/`, `move or copy its target into ${top}/`);
    }
    const target = linked ? fs.statSync(path.join(root, file)) : entry;
    if (target.isDirectory()) return kind === "workflow" ? enter(file) : takeIndex(file);
    if (!target.isFile()) return;
    const extension = path.extname(file).toLowerCase();
    const isDocument = kind === "workflow" ? documentExtensions.includes(extension) : declarationOf(file) !== undefined;
    if (isModule(file) || isDocument) found.push({ kind, file });
    else if (/^\.ya?ml$/.test(extension)) found.push({ kind, file, refusal: strayYaml(file) });
    else if (looksLikeCode(file)) found.push({ kind, file, refusal: wrongExtension(file, true) });
  }

  function takeIndex(folder: string): void {
    const file = moduleExtensions
      .map((extension) => `${folder}/index${extension}`)
      .find((index) => fs.statSync(path.join(root, index), { throwIfNoEntry: false }));
    if (file) found.push({ kind, file });
    else {
      const message = "this folder has no index.ts, index.js or index.mjs";
      found.push({
        kind,
        file: `${folder}/`,
        refusal: problemIn(folder, message, "add one, or start its name with _", true),
      });
    }
  }

  function enter(folder: string): void {
    if (entered.has(real(folder))) return;
    entered.add(real(folder));
    const entries = fs.readdirSync(path.join(root, folder), { withFileTypes: true });
    for (const entry of entries.toSorted((a, b) => (a.name < b.name ? -1 : 1))) {
      const file = path.posix.join(folder, entry.name);
      if (!notLoaded.test(entry.name)) attempt(file, () => visit(file, entry));
    }
  }

  function attempt(file: string, look: () => void): void {
    try {
      look();
    } catch (error) {
      const message = `cannot be read: ${messageOf(error).replaceAll(`${root}${path.sep}`, "")}`;
      refuse(file, message, "check its permissions or, if it is a link, its target");
    }
  }

  if (fs.existsSync(path.join(root, top))) attempt(top, () => enter(top));
  return found;
}

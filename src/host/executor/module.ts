import path from "node:path";
import { messageOf, refuseFile } from "../../model/errors.ts";
import { isObject } from "../../model/json.ts";
import type { Manifest } from "../host.ts";
import { asWorkflowModule, type WorkflowModule } from "../replay/workflow-module.ts";
import { readPlugin, type PluginModule } from "./plugin-shape.ts";

export type UserModule =
  | PluginModule
  | { readonly kind: "workflow"; readonly name: string; readonly workflow: WorkflowModule };

export interface ReadOptions {
  /** For problems, and the default id of a script. */
  readonly file: string;
  readonly compileSchemas: boolean;
}

/** Checks a module's default export. Throws `invalid_plugin` with every problem. */
export function readModule(exported: unknown, { file, compileSchemas }: ReadOptions): UserModule {
  const faults: string[] = [];
  try {
    const workflow = asWorkflowModule(exported, path.parse(file).name);
    if (workflow) return { kind: "workflow", name: workflow.definition.id, workflow };
    if (!isObject(exported) || exported instanceof Promise) throw new Error(wrongExport(exported));
    const plugin = readPlugin(exported, compileSchemas, (fault) => faults.push(fault));
    if (faults.length === 0) return plugin;
  } catch (error) {
    faults.push(messageOf(error));
  }
  throw refuseFile(
    "invalid_plugin",
    faults.map((message) => ({ file, line: 0, column: 0, message, hint: "", warning: false })),
  );
}

function wrongExport(exported: unknown): string {
  const found = exported === undefined ? "there is no default export" : "the default export is not a plain object";
  return `${found}; export a plugin { name, tools }, a script { name, run } or a graph, and start the name of any other file with _`;
}

export function manifestOf(module: UserModule, code: string): Manifest {
  if (module.kind === "workflow")
    return { kind: "workflow", code, definition: { ...module.workflow.definition, code } };
  const members = Object.values(module.members).flatMap((section) => [...section.values()]);
  return { kind: "plugin", code, name: module.name, offers: members.map(({ offer }) => ({ ...offer, code })) };
}

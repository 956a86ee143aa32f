import path from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { refuseFile, type Problem } from "../../model/errors.ts";
import { faultOf } from "../executor/fault.ts";
import { readModule, type UserModule } from "../executor/module.ts";
import type { Assignment } from "./messages.ts";

/** Imports a materialised bundle. Throws `invalid_plugin` with problems. */
export async function loadModule(assignment: Assignment): Promise<UserModule> {
  // Only now, so that the maps of Regraft's own code are never read.
  process.setSourceMapsEnabled(true);
  let namespace: { default?: unknown };
  try {
    namespace = await import(pathToFileURL(assignment.module).href);
  } catch (error) {
    throw refuseFile("invalid_plugin", [problemOf(error, assignment)]);
  }
  return readModule(namespace.default, assignment);
}

/** Puts what a module threw at the innermost place in the user's own files. */
function problemOf(error: unknown, { file, module }: Assignment): Problem {
  const fault = faultOf(error);
  const message = `it threw while loading: ${fault.message.replaceAll(module, file)}`;
  const frames = fault.stack?.matchAll(/^ +at (?:async )?(?:.*? \()?((?:file:\/\/)?\/.*):(\d+):(\d+)\)?$/gm) ?? [];
  for (const [, place = "", line, column] of frames) {
    const source = place.startsWith("file:") ? fileURLToPath(place) : place;
    if (source.includes("/node_modules/") || path.basename(source) === path.basename(module)) continue;
    return {
      file: path.relative(".", source),
      line: Number(line),
      column: Number(column),
      message,
      hint: "",
      warning: false,
    };
  }
  return { file, line: 0, column: 0, message, hint: "", warning: false };
}

import { formatProblem, type Problem } from "../../model/errors.ts";
import { isObject, type Json } from "../../model/json.ts";
import { vendorKeys } from "../../model/models.ts";
import type { CheckedFile } from "../../runtime/check.ts";
import { type Requirement, requirementsOf } from "../../runtime/requirements.ts";
import type { Config } from "../config.ts";
import { failed, type Finding, type Holder, ok } from "./finding.ts";

export function checkFiles(files: readonly CheckedFile[], holder: Holder | undefined): Finding[] {
  const names = new Set(holder?.names);
  const isAnswered = ({ warning, message }: Problem): boolean =>
    warning && names.has(/ the unknown [\w ]+ "(.*)"$/.exec(message)?.[1] ?? "");
  const own = files.flatMap(({ problems }) => problems).filter((problem) => !isAnswered(problem));
  const problems = [...own, ...(holder?.problems ?? [])];
  // The two spell a file's path differently.
  const distinct = new Map(
    problems.map((problem) => [[problem.file.split("/").at(-1), problem.line, problem.message].join(), problem]),
  );
  if (distinct.size === 0) return [ok(`${files.length} checked, and every tool that they name is offered`)];
  return [...distinct.values()].map((problem) => ({
    status: problem.warning ? "warning" : "failed",
    message: formatProblem(problem),
  }));
}

/** Each name of that kind, with the first file that needs it. */
function needed(kind: Requirement["kind"], files: readonly CheckedFile[], { limits }: Config): Map<string, string> {
  const users = new Map<string, string>();
  for (const file of files) {
    for (const found of requirementsOf(file, limits))
      if (found.kind === kind && !users.has(found.name)) users.set(found.name, file.file);
  }
  return users;
}

const setIt = (name: string): string =>
  `set it with "regraft secrets set ${name}"; a service's credentials show only while it runs`;

export function checkSecrets(files: readonly CheckedFile[], config: Config, known: readonly string[]): Finding[] {
  const users = needed("secret", files, config);
  const missing = [...users].filter(([name]) => !known.includes(name));
  if (missing.length === 0)
    return [ok(users.size === 0 ? "no file names one" : `set: ${[...users.keys()].join(", ")}`)];
  return missing.map(([name, file]) => failed(`${file} needs the secret ${name}`, setIt(name)));
}

/** The names that a provider's key may have: none if it needs no key, and undefined if there is no such provider. */
function keysOf(name: string, declared: Json | undefined): readonly string[] | undefined {
  const { type = name, secret, base_url: ownUrl } = isObject(declared) ? declared : {};
  if (typeof secret === "string") return [secret];
  return ownUrl === undefined ? Object.entries(vendorKeys).find(([vendor]) => vendor === type)?.[1] : [];
}

export function checkModelKeys(files: readonly CheckedFile[], config: Config, known: readonly string[]): Finding[] {
  const { providers = {}, default_model: model } = config.settings;
  const users = needed("provider", files, config);
  for (const name of [...Object.keys(providers), ...(model?.split("/", 1) ?? [])]) users.set(name, "regraft.yaml");
  const findings = [...users].flatMap(([name, file]) => {
    const keys = keysOf(name, providers[name]);
    if (!keys)
      return failed(`${file} names the unknown provider "${name}"`, "declare it under providers in regraft.yaml");
    const [usual] = keys;
    if (usual === undefined || keys.some((key) => known.includes(key))) return [];
    return failed(`${file} names the provider "${name}", which needs the key ${usual}`, setIt(usual));
  });
  if (findings.length > 0) return findings;
  return [ok(users.size === 0 ? "no file names a provider" : `none is missing for ${[...users.keys()].join(", ")}`)];
}

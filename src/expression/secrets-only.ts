import { RegraftError } from "../model/errors.ts";
import type { Bindings } from "../model/template.ts";

function refuse(): never {
  throw new RegraftError("template_forbidden", "only secrets can be read here, since it belongs to no run");
}

/** For a template outside any run. To read anything but a secret throws `template_forbidden`. */
export function secretsOnly(given: Pick<Bindings, "secret" | "derived">): Bindings {
  const blank = { input: null, vars: {}, item: null, index: null, previous: null, trigger: null, run: null };
  const bindings: Bindings = { ...blank, interrupt: null, lookup: refuse, visibleSteps: refuse, ...given };
  for (const name of [...Object.keys(blank), "interrupt"]) Object.defineProperty(bindings, name, { get: refuse });
  return bindings;
}

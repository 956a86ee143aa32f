import { RegraftError } from "../model/errors.ts";
import type { Json, JsonObject } from "../model/json.ts";
import type { Bindings } from "../model/template.ts";

/** For a template outside any run. To read anything but what is given throws `template_forbidden`. */
function only(what: string, given: Partial<Bindings>): Bindings {
  const refuse = (): never => {
    throw new RegraftError("template_forbidden", `only ${what} can be read here, since it belongs to no run`);
  };
  const blank = { input: null, vars: {}, item: null, index: null, previous: null, trigger: null, run: null };
  const bindings: Bindings = {
    ...blank,
    interrupt: null,
    lookup: refuse,
    visibleSteps: refuse,
    secret: refuse,
    ...given,
  };
  for (const name of [...Object.keys(blank), "interrupt"])
    if (!(name in given)) Object.defineProperty(bindings, name, { get: refuse });
  return bindings;
}

export const secretsOnly = (given: Pick<Bindings, "secret" | "derived">): Bindings => only("secrets", given);

export const triggerOnly = (trigger: Json, vars: JsonObject): Bindings => only("trigger and vars", { trigger, vars });

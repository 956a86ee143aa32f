import { readWorkflow } from "../definition/index.ts";
import type { Host } from "../host/host.ts";
import { refuseFile, RegraftError } from "../model/errors.ts";
import { isObject, type JsonObject } from "../model/json.ts";
import type { Limits } from "../model/limits.ts";
import { mainClaim, offerClaims } from "./claims.ts";
import { type Content, contentOf } from "./load-file.ts";

/** Takes an embedding application's modules. They cannot be mended while it runs, so any fault throws. */
export function adoptModules(modules: readonly unknown[], host: Host, limits: Limits): Content[] {
  const adopted = modules.map((module, index): Content => {
    if (!isDocument(module)) return contentOf(host.adopt(module), limits);
    if (module.id === undefined) {
      throw new RegraftError("invalid_workflow", `modules[${index}] is a workflow with no id; give it one`);
    }
    const { workflow, problems } = readWorkflow({ file: `modules[${index}]`, document: module }, limits);
    if (!workflow) throw refuseFile("invalid_workflow", problems);
    return { kind: "workflow", workflow };
  });

  const claimed = new Map<string, number>();
  for (const [index, content] of adopted.entries()) {
    for (const claim of [mainClaim(content), ...offerClaims(content)]) {
      const first = claimed.get(claim);
      if (first !== undefined) {
        throw new RegraftError(
          "duplicate_id",
          `${claim} is in both modules[${first}] and modules[${index}]; rename or remove one`,
        );
      }
      claimed.set(claim, index);
    }
  }
  return adopted;
}

/** A graph builder may have such fields too, but it has methods. */
function isDocument(module: unknown): module is JsonObject {
  return isObject(module) && ("steps" in module || "nodes" in module) && !("edge" in module) && !("run" in module);
}

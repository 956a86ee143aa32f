import { RegraftError } from "../../model/errors.ts";
import type { Json, JsonObject } from "../../model/json.ts";
import type { UntypedState } from "../../sdk/graph-plan.ts";
import { copyJson } from "../../sdk/json-copy.ts";

/** A node's view of the state. Without `writes` it cannot be changed. Values are copied both ways, so only `set` counts. */
export function createState(given: JsonObject, writes?: Map<string, Json>): UntypedState {
  return {
    get(key) {
      if (writes?.has(key)) return structuredClone(writes.get(key));
      return Object.hasOwn(given, key) ? structuredClone(given[key]) : undefined;
    },
    set(key, value) {
      if (!writes)
        throw new RegraftError(
          "invalid_call",
          "an edge's condition cannot change the state; do that in a function node",
        );
      if (typeof key !== "string")
        throw new RegraftError("invalid_call", "state.set needs a key, as text, and then a value");
      writes.set(key, copyJson(value, { what: `the value for state.set("${key}")`, code: "invalid_output" }));
    },
  };
}

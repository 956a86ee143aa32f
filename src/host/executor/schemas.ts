import { RegraftError } from "../../model/errors.ts";
import type { Json } from "../../model/json.ts";
import { once } from "../../model/once.ts";
import { compileSchema } from "../../model/schema.ts";
import { copyJson } from "../../sdk/json-copy.ts";
import { isStandardSchema, jsonSchemaOf, validate } from "../replay/standard-schema.ts";

/** A tool's `input` or `output`: a JSON Schema or a Standard Schema. */
export interface ToolSchema {
  /** As JSON Schema, where its library can say. */
  readonly source: Json | undefined;
  /** Throws if the schema itself is wrong. Otherwise the first value compiles it. */
  compile(): void;
  /** The value as the schema gives it back, or a promise of that. */
  apply(value: Json): unknown;
}

/** `owner` is such as `tool "shout"`. */
export function readSchema(schema: unknown, side: "input" | "output", owner: string): ToolSchema {
  const refuse = (wrong: string): never => {
    const error = new RegraftError(`invalid_${side}`, `the ${side} of ${owner} does not fit its schema: ${wrong}`);
    // Another attempt may give another output, but it would get the same input.
    throw Object.assign(error, { permanent: side === "input" });
  };
  if (isStandardSchema(schema)) {
    return { source: jsonSchemaOf(schema), compile() {}, apply: (value) => validate(schema, value, refuse) };
  }
  const source = copyJson(schema, { what: "the schema", code: "invalid_plugin" });
  const compiled = once(() => compileSchema(source));
  return {
    source,
    compile: () => void compiled(),
    apply(given) {
      const value = side === "input" ? compiled().withDefaults(given) : given;
      const wrong = compiled().check(value);
      return wrong === undefined ? value : refuse(wrong);
    },
  };
}

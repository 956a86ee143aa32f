import { compileSchema, type Json, parseStructured } from "regraft";
import { refusal } from "../_failure.ts";

export type Reading = { readonly value: Json; readonly problem?: undefined } | { readonly problem: string };

const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** Reads a final answer: as it is without a schema, and otherwise as the JSON in it. Refuses a schema that is unsound. */
export function createReader(source: Json | undefined): (text: string) => Reading {
  if (source === undefined) return (value) => ({ value });
  let schema: ReturnType<typeof compileSchema>;
  try {
    schema = compileSchema(source);
  } catch (error) {
    throw refusal("invalid_input", `config.schema is not a JSON Schema: ${messageOf(error)}`);
  }
  return (text) => {
    let problem: string | undefined;
    try {
      const value = parseStructured(text);
      problem = schema.check(value);
      if (problem === undefined) return { value };
    } catch (error) {
      problem = messageOf(error);
    }
    // A schema may be asking for plain text.
    return schema.check(text) === undefined ? { value: text } : { problem };
  };
}

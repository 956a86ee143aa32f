import { fromText, type Json } from "../../model/json.ts";
import type { StandardSchema } from "../../sdk/plugin.ts";

/** Some libraries' schemas are functions. */
export function isStandardSchema(schema: unknown): schema is StandardSchema {
  return (typeof schema === "object" || typeof schema === "function") && schema !== null && "~standard" in schema;
}

/** The JSON Schema of what it accepts, if its library can say. */
export function jsonSchemaOf(schema: StandardSchema): Json | undefined {
  try {
    const source = schema["~standard"].jsonSchema?.input({ target: "draft-2020-12" });
    return source && fromText(JSON.stringify(source));
  } catch {
    // The standard lets a library throw for a schema that JSON Schema cannot express. It still validates.
    return undefined;
  }
}

/** The value as the schema gives it back. `refuse` is told what is wrong, with each place named. */
export async function validate(
  schema: StandardSchema,
  value: Json,
  refuse: (wrong: string) => never,
): Promise<unknown> {
  const result = await schema["~standard"].validate(value);
  if (!result.issues) return result.value;
  const faults = result.issues.map(({ message, path = [] }) => {
    const place = path.map((part) => String(typeof part === "object" ? part.key : part)).join(".");
    return place === "" ? message : `${place}: ${message}`;
  });
  return refuse(faults.join("; "));
}

import { isObject, type Json, type JsonObject } from "../../model/json.ts";

/** What editors show for a key, by `parent.key` or else by `key`. The parent of a top-level key is empty. */
export type Descriptions = Readonly<Record<string, string>>;

/** The keywords beneath which a shape's schema has further keys. */
const nesting = new Set(["anyOf", "items", "additionalProperties", "then", "else"]);

/** A copy of a shape's schema, with a description for each key. */
export function describe(schema: JsonObject, words: Descriptions, parent = ""): JsonObject {
  const within = (part: Json): Json =>
    Array.isArray(part) ? part.map(within) : isObject(part) ? describe(part, words, parent) : part;
  const field = ([key, part]: [string, Json]): [string, Json] => {
    const description = words[`${parent}.${key}`] ?? words[key];
    return [key, isObject(part) ? { ...(description && { description }), ...describe(part, words, key) } : part];
  };
  return Object.fromEntries(
    Object.entries(schema).map(([keyword, part]) => {
      if (keyword === "properties" && isObject(part))
        return [keyword, Object.fromEntries(Object.entries(part).map(field))];
      return [keyword, nesting.has(keyword) ? within(part) : part];
    }),
  );
}

import { isObject, type Json, type JsonObject } from "../../model/json.ts";
import { closest } from "../../model/suggest.ts";
import { quoted } from "../findings.ts";
import { mismatch, readPart, refuse, type Cursor, type Infer, type Shape } from "./shape.ts";

/** A map whose keys are the user's own. */
export const dictionary: Shape<JsonObject> = {
  schema: { type: "object" },
  read: (value, at) => (isObject(value) ? value : mismatch(at, value, "a map", 'write it as "key: value" entries')),
};

/** For a field that means the same left blank as left out. A blank gate or condition is never one of these. */
export function orBlank<T extends Json>(shape: Shape<T>): Shape<T> {
  return {
    schema: { anyOf: [shape.schema, { type: "null" }] },
    read: (value, at) => (value === null ? undefined : shape.read(value, at)),
  };
}

/** A faulty entry becomes null, so that the others keep their indexes. */
export function list<T extends Json>(entry: Shape<T>, minItems: 0 | 1): Shape<(T | null)[]> {
  return {
    schema: { type: "array", items: entry.schema, minItems },
    read(value, at) {
      if (!Array.isArray(value)) return mismatch(at, value, "a list", 'start each entry with "- ", or write [a, b]');
      if (value.length < minItems) return refuse(at, "is an empty list", "give it at least one entry");
      return value.map((part, index) => readPart(entry, part, index, at) ?? null);
    },
  };
}

export type OneOrMany<T> = T | (T | null)[];

export function oneOrMany<T extends Json>(entry: Shape<T>, minItems: 0 | 1): Shape<OneOrMany<T>> {
  const many = list(entry, minItems);
  return {
    schema: { anyOf: [entry.schema, many.schema] },
    read: (value, at) => (Array.isArray(value) ? many : entry).read(value, at),
  };
}

/** The sound entries of a `oneOrMany`, each with its path below the field. */
export function entriesOf<T>(value: OneOrMany<T> | undefined): [entry: T, path: number[]][] {
  if (value === undefined) return [];
  if (!Array.isArray(value)) return [[value, []]];
  const entries: [T, number[]][] = [];
  for (const [index, entry] of value.entries()) if (entry !== null) entries.push([entry, [index]]);
  return entries;
}

/** A map, or a short form that is not one. */
export function mapOr<M extends Json, S extends Json>(map: Shape<M>, short: Shape<S>): Shape<M | S> {
  return {
    schema: { anyOf: [map.schema, short.schema] },
    read: (value, at) => (isObject(value) ? map : short).read(value, at),
  };
}

type Fields = Readonly<Record<string, Shape<Json>>>;

/** Every field is optional here, even a required one, since a faulty field is left out. */
export type RecordOf<F extends Fields> = { [K in keyof F]?: Infer<F[K]> };

export interface Rules<K extends string> {
  /** Of each group, at least one key must be there. */
  readonly needs?: readonly (readonly K[])[];
  /** Of each group, at most one key may be there. */
  readonly exclusive?: readonly (readonly K[])[];
  /** Keys that people expect here, each with why it is refused. */
  readonly refused?: Readonly<Record<string, { readonly message: string; readonly hint: string }>>;
  /** Keeps unknown keys instead of reporting them. */
  readonly open?: boolean;
}

/** A map with known keys. Those that start with `x-` are dropped. */
export function record<F extends Fields>(fields: F, rules?: Rules<keyof F & string>): Shape<RecordOf<F>>;
export function record(fields: Fields, rules: Rules<string> = {}): Shape<JsonObject> {
  const { needs = [], exclusive = [], refused = {}, open = false } = rules;
  const known = new Map(Object.entries(fields));
  const names = [...known.keys()];

  /** Gives the key that was probably meant. */
  function reportUnknown(key: string, at: Cursor): string | undefined {
    const reason = Object.hasOwn(refused, key) ? refused[key] : undefined;
    const near = reason ? undefined : (closest(key, names) ?? extending(key, names));
    const hint = near ? `did you mean "${near}"?` : `the keys here are ${names.join(", ")}; your own start with x-`;
    at.report({ path: [...at.path, key], onKey: true, message: `unknown key ${quoted(key)}`, hint, ...reason });
    return near;
  }

  function checkGroups(value: JsonObject, meant: readonly (string | undefined)[], at: Cursor): void {
    for (const group of needs) {
      if (group.some((key) => value[key] !== undefined || meant.includes(key))) continue;
      const wanted = group.length === 1 ? group.join("") : `one of ${group.join(", ")}`;
      refuse(at, `needs ${wanted}`, `add ${wanted}`);
    }
    for (const group of exclusive) {
      const [first, second] = group.filter((key) => value[key] !== undefined);
      if (second === undefined) continue;
      const message = `${first} and ${second} cannot go together`;
      at.report({ path: [...at.path, second], onKey: true, message, hint: "keep one of them" });
    }
  }

  const required = (keys: readonly string[]): JsonObject[] => keys.map((key) => ({ required: [key] }));
  const constraints = [
    ...needs.map((group) => ({ anyOf: required(group) })),
    ...exclusive.map((group) => ({ oneOf: [...required(group), { not: { anyOf: required(group) } }] })),
  ];
  return {
    schema: {
      type: "object",
      properties: Object.fromEntries([...known].map(([key, shape]) => [key, shape.schema])),
      patternProperties: { "^x-": {} },
      additionalProperties: open,
      ...(constraints.length > 0 && { allOf: constraints }),
    },
    read(value, at) {
      if (!isObject(value)) return mismatch(at, value, "a map", `give it keys such as ${names.slice(0, 3).join(", ")}`);
      let result: JsonObject = {};
      const others: [string, Json][] = [];
      const meant: (string | undefined)[] = [];
      for (const key of Object.keys(value)) {
        const part = value[key];
        const shape = known.get(key);
        if (part === undefined) continue;
        if (shape) {
          const sound = readPart(shape, part, key, at);
          if (sound !== undefined) result[key] = sound;
        } else if (open) others.push([key, part]);
        else if (!key.startsWith("x-")) meant.push(reportUnknown(key, at));
      }
      if (others.length > 0) result = { ...result, ...Object.fromEntries(others) };
      checkGroups(value, meant, at);
      return result;
    },
  };
}

/** `retry` for `retry_policy`: too far apart for a misspelling, and plainly what was meant. */
function extending(key: string, names: readonly string[]): string | undefined {
  return key.length < 4 ? undefined : names.find((name) => name.startsWith(key.toLowerCase()));
}

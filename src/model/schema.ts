import { createContext, Script } from "node:vm";
import type { Options, ValidateFunction } from "ajv";
import { distance } from "fastest-levenshtein";
import { messageOf } from "./errors.ts";
import { isObject, type Json, type JsonObject, kindOf } from "./json.ts";
import { once } from "./once.ts";
import { createSchemaEngine, type Dialect, draft2020, draft7 } from "./schema-engine.ts";
import { describeFaults } from "./schema-faults.ts";
import { closest } from "./suggest.ts";
import type { Schema } from "./template.ts";

const timeLimit = 500;
const sandbox = once(() => ({ context: createContext(), script: new Script("work()") }));

/** Stops `work` at the time limit by throwing. Only `vm` can interrupt a regular expression. */
function inTime(work: () => boolean): boolean {
  const { context, script } = sandbox();
  context.work = work;
  try {
    return script.runInContext(context, { timeout: timeLimit }) === true;
  } finally {
    context.work = undefined;
  }
}

function dialectOf(source: JsonObject | boolean): Dialect {
  const named = isObject(source) ? source.$schema : undefined;
  return typeof named === "string" && /draft-0[467]/.test(named) ? draft7 : draft2020;
}

const constraints = `type enum const required properties additionalProperties patternProperties items prefixItems
  pattern format default minimum maximum minLength maxLength minItems maxItems uniqueItems allOf anyOf oneOf`.split(
  /\s+/,
);

/** JSON Schema ignores unknown keywords. One that is a slip away from a constraint would silently drop it. */
function refuseSlip(keyword: string): void {
  const meant = closest(keyword, constraints);
  if (meant === undefined) return;
  const [typed, wanted] = [keyword.toLowerCase(), meant.toLowerCase()];
  const letters = (word: string): string => word.split("").toSorted().join("");
  if (distance(typed, wanted) <= 1 || letters(typed) === letters(wanted)) {
    throw new Error(`"${keyword}" is not a JSON Schema keyword; did you mean "${meant}"?`);
  }
}

/** What an absent value stands for: the schema's default, or an empty map for the defaults of its keys to go in. */
function blankOf(source: JsonObject | boolean): Json {
  if (!isObject(source)) return null;
  return source.default ?? (source.type === "object" ? {} : null);
}

/** Throws an `Error` that says what is wrong with the schema. */
export function compileSchema(source: Json): Schema {
  if (typeof source !== "boolean" && !isObject(source)) {
    throw new Error(`a schema is a map such as { type: object }, not ${kindOf(source)}`);
  }
  const dialect = dialectOf(source);
  const meta = dialect.meta();
  if (!meta.validate(dialect.id, source)) throw new Error(describeFaults(meta.errors?.slice(0, 1) ?? [], "the schema"));
  if (isObject(source) && source.$async !== undefined) throw new Error("$async is not supported; remove it");

  const text = JSON.stringify(source);
  // Every format that the schema names is let through, until the engine defines those that it knows.
  const named = [...text.matchAll(/"format":"([^"]*)"/g)];
  const formats = Object.fromEntries(named.map(([, name = ""]) => [name, true] as const));
  let backtracks = false;
  const listener = { backtracks: () => void (backtracks = true), unknownKeyword: refuseSlip };
  const compile = (options: Options): ValidateFunction =>
    createSchemaEngine(dialect, { ...options, formats }, listener).compile(source);
  const first = compile({});
  const every = once(() => compile({ allErrors: true }));
  const fill = once(() => compile({ allErrors: true, useDefaults: true }));
  const hasDefaults = text.includes('"default":');

  function faultsOf(value: Json): string {
    const validate = every();
    try {
      inTime(() => validate(value));
      return describeFaults(validate.errors ?? [], "the value");
    } catch {
      return describeFaults(first.errors ?? [], "the value");
    } finally {
      // The errors hold on to the value.
      first.errors = validate.errors = null;
    }
  }

  return {
    source,
    check(value) {
      try {
        if (backtracks ? inTime(() => first(value)) : first(value)) return undefined;
      } catch (error) {
        const advice = backtracks ? "; a pattern without look-around or back-references is never slow" : "";
        return `the value could not be checked against the schema (${messageOf(error)})${advice}`;
      }
      return faultsOf(value);
    },
    withDefaults(value) {
      if (!hasDefaults) return value;
      const copy = structuredClone(value ?? blankOf(source));
      const validate = fill();
      try {
        if (backtracks) inTime(() => validate(copy));
        else validate(copy);
      } catch {
        // `check` meets the same trouble, and reports it.
        return value;
      }
      validate.errors = null;
      return copy;
    },
  };
}

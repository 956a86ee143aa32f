import { createRequire } from "node:module";
import type { Ajv, Options } from "ajv";
import { canonicalText, type Json } from "./json.ts";
import { once } from "./once.ts";
import { re2 } from "./re2.ts";

const require = createRequire(import.meta.url);

/** A draft of JSON Schema. */
export interface Dialect {
  /** The id of its meta-schema. */
  readonly id: string;
  /** Checks schemas and keeps none of them. It is shared because compiling a meta-schema is slow. */
  readonly meta: () => Ajv;
  readonly create: (options: Options) => Ajv;
}

function dialect(id: string, load: () => { default: new (options: Options) => Ajv }): Dialect {
  const library = once(load);
  const create = (options: Options): Ajv => new (library().default)(options);
  return { id, create, meta: once(() => create({ strict: false, validateFormats: false })) };
}

export const draft2020 = dialect("https://json-schema.org/draft/2020-12/schema", () => require("ajv/dist/2020.js"));
export const draft7 = dialect("http://json-schema.org/draft-07/schema", () => require("ajv"));

export interface EngineListener {
  /** A pattern needs look-around or back-references, which only a backtracking engine has. */
  backtracks(): void;
  unknownKeyword(name: string): void;
}

function compilePattern(source: string, listener: EngineListener): { test(text: string): boolean } {
  try {
    const linear = re2().compile(re2().translateRegExp(source));
    // Ajv tells patterns apart by their text.
    return Object.assign({ test: (text: string) => linear.test(text) }, { toString: () => source });
  } catch {
    listener.backtracks();
    return new RegExp(source, /\\[pP]\{|\\u\{/.test(source) ? "u" : "");
  }
}

/** An Ajv for one schema alone, so that `$id`s cannot clash and nothing outlives the schema. */
export function createSchemaEngine(from: Dialect, options: Options, listener: EngineListener): Ajv {
  const notice = (message: unknown): void => {
    const name = /unknown keyword: "(.*)"/.exec(String(message))?.[1];
    if (name !== undefined) listener.unknownKeyword(name);
  };
  const ajv = from.create({
    strict: false,
    strictSchema: "log",
    strictNumbers: true,
    allowMatchingProperties: true,
    logger: { log: notice, warn: notice, error: notice },
    validateSchema: false,
    ownProperties: true,
    verbose: true,
    // In binary, 19.99 is not a multiple of 0.01.
    multipleOfPrecision: 9,
    code: { regExp: Object.assign((source: string) => compilePattern(source, listener), { code: "re2" }) },
    ...options,
  });
  const formats: typeof import("ajv-formats") = require("ajv-formats");
  formats.default(ajv, { keywords: false });
  // The stock `url` format backtracks, and the stock `uniqueItems` compares every pair.
  ajv.addFormat("url", (text) => URL.canParse(text));
  ajv.removeKeyword("uniqueItems").addKeyword({
    keyword: "uniqueItems",
    type: "array",
    errors: false,
    error: { message: "must not have duplicate items" },
    validate: (wanted: boolean, list: Json[]) => !wanted || new Set(list.map(canonicalText)).size === list.length,
  });
  return ajv;
}

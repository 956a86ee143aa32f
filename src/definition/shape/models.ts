import { isObject, type Json, type JsonObject } from "../../model/json.ts";
import { vendors } from "../../model/models.ts";
import { closest } from "../../model/suggest.ts";
import { quoted } from "../findings.ts";
import { dictionary, orBlank, record, type RecordOf } from "./collections.ts";
import { choice, filledText, flag, milliseconds, number, timeout } from "./scalars.ts";
import { type Cursor, readPart, refuse, type Shape } from "./shape.ts";

/** A map whose keys are the user's own, and whose values all have one shape. */
function mapOf<T extends Json>(entry: Shape<T>): Shape<JsonObject> {
  return {
    schema: { type: "object", additionalProperties: entry.schema },
    read(value, at) {
      const entries = Object.entries(dictionary.read(value, at) ?? {}).filter(([key]) => !key.startsWith("x-"));
      return Object.fromEntries(entries.map(([key, part]) => [key, readPart(entry, part, key, at) ?? null]));
    },
  };
}

/** The complaint never quotes the value, which may be a key that was pasted in the wrong place. */
function checked(
  shape: Shape<string>,
  fits: (text: string) => boolean,
  complaint: string,
  hint: string,
): Shape<string> {
  return {
    schema: shape.schema,
    read(value, at) {
      const found = shape.read(value, at);
      return found === undefined || fits(found) ? found : refuse(at, complaint, hint);
    },
  };
}

const isPlainUrl = (text: string): boolean => /^https?:\/\/[^\s/@?#]+(\/[^\s?#]*)?$/i.test(text) && URL.canParse(text);
const isSecretName = (text: string): boolean => /^\w[\w.-]{0,127}$/.test(text) && !/^(sk-|AIza).{20}/.test(text);
const keyHint = 'save the key with "regraft secrets set NAME", and write secret: NAME';

const providerFields = record(
  {
    type: choice(...vendors, "openai-compatible"),
    base_url: checked(
      filledText,
      isPlainUrl,
      "must be an http:// or https:// URL with no password or query",
      "write one such as http://127.0.0.1:11434/v1",
    ),
    secret: checked(filledText, isSecretName, "must be the name of a secret, not its value", keyHint),
    concurrency: number("integer", 1),
    max_output_tokens: number("integer", 1),
    structured_output: flag,
    // Node's `fetch` gives up by itself after five minutes of silence.
    stall_timeout: checked(timeout, (text) => Number(milliseconds(text)) <= 300_000, "is too long", "write 5m or less"),
  },
  { refused: { api_key: { message: "a key does not belong in this file", hint: keyHint } } },
);

/** A provider that is named after a vendor needs no `type`. */
const provider: Shape<JsonObject> = {
  schema: providerFields.schema,
  read(value, at) {
    const fields = providerFields.read(value, at);
    if (!fields || !isObject(value)) return undefined;
    const type = value["type"] ?? vendors.find((vendor) => vendor === at.path.at(-1));
    if (type === undefined) return refuse(at, "needs type", `add type: ${vendors.join(", ")} or openai-compatible`);
    if (type === "openai-compatible" && value["base_url"] === undefined)
      return refuse(at, "needs base_url", "add one such as http://127.0.0.1:11434/v1");
    return { ...fields, type };
  },
};

const dollars = number("number", 0);
const price = record(
  { input: dollars, output: dollars, cache_read: dollars, cache_write: dollars },
  { needs: [["input"], ["output"]] },
);

export const modelFields = {
  providers: orBlank(mapOf(provider)),
  default_model: orBlank(filledText),
  prices: orBlank(mapOf(price)),
};

/** Checks the names in these settings against each other, and adds them to what the `model` plugin is set up with. */
export function withModelSettings(
  plugins: JsonObject | undefined,
  settings: RecordOf<typeof modelFields>,
  { report }: Cursor,
): JsonObject {
  const { providers = {}, default_model: defaultModel, prices = {} } = settings;
  const names = [...new Set([...Object.keys(providers), ...vendors])];
  for (const name of names.filter((each) => !/^[^/\s]+$/.test(each))) {
    const message = `a provider's name cannot be ${quoted(name)}`;
    report({ path: ["providers", name], onKey: true, message, hint: "use one word, with no /" });
  }
  function checkModel(model: string, path: string[], onKey: boolean): void {
    const [, name] = /^([^/]+)\/./.exec(model) ?? [];
    if (name !== undefined && names.includes(name)) return;
    const near = name && closest(name, names);
    const message = name
      ? `there is no provider ${quoted(name)}`
      : `${quoted(model)} must be written as provider/model`;
    report({ path, onKey, message, hint: near ? `did you mean "${near}"?` : `the providers are ${names.join(", ")}` });
  }
  if (defaultModel !== undefined) checkModel(defaultModel, ["default_model"], false);
  for (const model of Object.keys(prices)) checkModel(model, ["prices", model], true);
  const own = plugins?.["model"];
  if (Object.keys(modelFields).every((key) => !(key in settings))) return plugins ?? {};
  const model = { providers, prices, ...(defaultModel !== undefined && { default_model: defaultModel }) };
  return { ...plugins, model: { ...(isObject(own) && own), ...model } };
}

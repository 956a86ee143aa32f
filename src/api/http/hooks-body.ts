import type { IncomingHttpHeaders } from "node:http";
import { TextDecoder } from "node:util";
import { RegraftError } from "../../model/errors.ts";
import type { Json } from "../../model/json.ts";
import type { Limits } from "../../model/limits.ts";
import { invalid } from "../fields.ts";
import { readJsonText } from "../services/start.ts";

type Decode = (bytes: Buffer) => string;

/** Each takes far more memory than its few bytes of text. */
const mostFields = 10_000;

function decoderFor(charset: string): Decode {
  let decoder: TextDecoder;
  try {
    decoder = new TextDecoder(charset, { fatal: true });
  } catch {
    throw invalid(`the charset "${charset}" is unknown; send UTF-8`);
  }
  return (bytes) => {
    try {
      return decoder.decode(bytes);
    } catch {
      throw invalid(`the delivery is not valid ${decoder.encoding}; name its charset in Content-Type`);
    }
  };
}

/** A form or a query, whose bytes are given as Latin-1. `URLSearchParams` knows only UTF-8. A repeated name gives a list. */
export function readForm(text: string, decode = decoderFor("utf-8")): Record<string, string | string[]> {
  const byteOf = (code: string): string => (code === "+" ? " " : String.fromCharCode(parseInt(code.slice(1), 16)));
  const read = (part: string): string => decode(Buffer.from(part.replace(/\+|%[\da-f]{2}/gi, byteOf), "latin1"));
  const pairs = text.split("&", mostFields + 1);
  if (pairs.length > mostFields)
    throw new RegraftError("too_large", `the form has over ${mostFields} fields; send JSON`);
  const fields = new Map<string, string | string[]>();
  for (const pair of pairs.filter(Boolean)) {
    const cut = pair.includes("=") ? pair.indexOf("=") : pair.length;
    const [name, value] = [read(pair.slice(0, cut)), read(pair.slice(cut + 1))];
    const earlier = fields.get(name);
    if (Array.isArray(earlier)) earlier.push(value);
    else fields.set(name, earlier === undefined ? value : [earlier, value]);
  }
  return Object.fromEntries(fields);
}

const looksLikeJson = (text: string): boolean => /^\s*[{[]/.test(text);

/** The value of a delivery's body: JSON, a form's fields, or else its text. */
export function readDelivery(bytes: Buffer, headers: IncomingHttpHeaders, limits: Limits): Json {
  const { "content-type": type = "", "content-encoding": coding = "identity" } = headers;
  if (coding !== "identity") throw invalid(`the body is encoded as ${coding}; send it uncompressed`);
  if (bytes.length === 0) return null;
  const decode = decoderFor(/;\s*charset="?([^";\s]+)/i.exec(type)?.[1] ?? "utf-8");
  const isForm = /^application\/x-www-form-urlencoded\s*(;|$)/i.test(type);
  // `curl -d` calls any body a form.
  const unlabelled = (isForm || type === "") && looksLikeJson(bytes.toString("latin1", 0, 100));
  if (unlabelled || /^[^;]*[/+]json\s*(;|$)/i.test(type)) return readJsonText(decode(bytes), "the body", limits);
  if (!isForm) return decode(bytes);
  const form = readForm(bytes.toString("latin1"), decode);
  const { payload, ...others } = form;
  const wrapsJson = typeof payload === "string" && looksLikeJson(payload) && Object.keys(others).length === 0;
  return wrapsJson ? readJsonText(payload, "the form's payload", limits) : form;
}

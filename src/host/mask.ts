import { isObject, type Json } from "../model/json.ts";

/** Replaces secrets, in their common encodings too, with "[secret]". */
export interface Mask {
  add(secret: string): void;
  isEmpty(): boolean;
  text(text: string): string;
  /** How much of a text that will go on can be masked already. The rest may be the start of a secret. */
  settled(text: string): number;
  /** Masks a text that may have broken off in the middle of a secret. */
  ending(text: string): string;
  /** Masks strings, keys and numbers. */
  value(value: Json): Json;
}

const placeholder = "[secret]";
/** A shorter form would match innocent text. */
const shortestForm = 8;
/** A line of a key or a certificate can be printed by itself. */
const shortestLine = 16;
const lineBreaks = /[\r\n]/g;

export function createMask(given: readonly string[] = []): Mask {
  const secrets = new Set<string>();
  const forms = new Set<string>();

  function add(secret: string): void {
    if (secrets.has(secret)) return;
    secrets.add(secret);
    if (secret.length < shortestForm) return;
    for (const form of formsOf(secret)) forms.add(form);
    for (const line of secret.split(lineBreaks)) if (line.trim().length >= shortestLine) forms.add(line.trim());
  }
  const text = (source: string): string => (forms.size === 0 ? source : conceal(source, forms));
  function value(source: Json): Json {
    if (typeof source === "string") return text(source);
    if (typeof source === "number") return text(String(source)) === String(source) ? source : placeholder;
    if (Array.isArray(source)) return source.map(value);
    if (!isObject(source)) return source;
    return Object.fromEntries(Object.entries(source).map(([key, part]) => [text(key), value(part)]));
  }

  const settled = (source: string): number => (forms.size === 0 ? source.length : settledLength(source, forms));
  function ending(source: string): string {
    const masked = text(source);
    const length = settled(masked);
    return masked.length - length < shortestForm ? masked : masked.slice(0, length) + placeholder;
  }

  for (const secret of given) add(secret);
  return { add, isEmpty: () => forms.size === 0, text, settled, ending, value };
}

function settledLength(text: string, forms: ReadonlySet<string>): number {
  const joined = text.replace(lineBreaks, "");
  let end = joined.length;
  // Each move back can land inside another form, whole or begun.
  for (let before = -1; before !== end;) {
    before = end;
    for (const form of forms) {
      const first = form.charAt(0);
      for (
        let at = joined.indexOf(first, end - form.length + 1);
        at >= 0 && at < end;
        at = joined.indexOf(first, at + 1)
      ) {
        if (form.startsWith(joined.slice(at, at + form.length))) end = at;
      }
    }
  }
  let length = text.length;
  for (let held = joined.length - end; held > 0; length--) if (!"\r\n".includes(text.charAt(length - 1))) held--;
  return length;
}

function formsOf(secret: string): string[] {
  const bytes = Buffer.from(secret);
  const hex = bytes.toString("hex");
  const escaped = JSON.stringify(secret).slice(1, -1);
  const component = encodeURIComponent(bytes.toString());
  const inUrls = [
    component,
    component.replace(/[!'()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`),
    encodeURI(bytes.toString()),
    new URLSearchParams({ "": secret }).toString().slice(1),
  ];
  return [
    secret,
    secret.trim(),
    escaped,
    escaped.replaceAll("/", "\\/"),
    escaped.replace(/[\u0080-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`),
    JSON.stringify(escaped).slice(1, -1),
    hex,
    hex.toUpperCase(),
    ...inUrls.flatMap((form) => [form, form.replace(/%[\dA-F]{2}/g, (code) => code.toLowerCase())]),
    ...base64Forms(bytes, "base64"),
    ...base64Forms(bytes, "base64url"),
  ]
    .map((form) => form.replace(lineBreaks, ""))
    .filter((form) => form.length >= shortestForm);
}

/** At each alignment inside a longer text: the characters that the secret alone decides, and how it ends that text. */
function base64Forms(bytes: Buffer, alphabet: "base64" | "base64url"): string[] {
  return [0, 1, 2].flatMap((offset) => {
    const encoded = Buffer.concat([Buffer.alloc(offset), bytes]).toString(alphabet);
    const start = Math.ceil((offset * 8) / 6);
    return [encoded.slice(start), encoded.slice(start, Math.floor(((offset + bytes.length) * 8) / 6))];
  });
}

/** Line breaks are ignored in the search, because `base64` and `xxd` wrap their output. Overlapping finds merge. */
function conceal(text: string, forms: ReadonlySet<string>): string {
  if (text.length < shortestForm) return text;
  const joined = text.replace(lineBreaks, "");
  const finds: { start: number; end: number }[] = [];
  for (const form of forms) {
    for (let start = joined.indexOf(form); start >= 0; start = joined.indexOf(form, start + form.length)) {
      finds.push({ start, end: start + form.length });
    }
  }
  if (finds.length === 0) return text;

  const breaks = Array.from(text.matchAll(lineBreaks), (match) => match.index);
  let passed = 0;
  /** From a place in `joined` to its place in `text`. Places must come in order. */
  const locate = (place: number): number => {
    while ((breaks[passed] ?? Infinity) <= place + passed) passed++;
    return place + passed;
  };
  let result = "";
  let covered = 0;
  let copied = 0;
  for (const { start, end } of finds.toSorted((a, b) => a.start - b.start)) {
    if (end <= covered) continue;
    if (start >= covered) result += text.slice(copied, locate(start)) + placeholder;
    covered = end;
    copied = locate(end - 1) + 1;
  }
  return result + text.slice(copied);
}

/** The start of a text. Mask first: half a secret is not recognised. */
export function cut(text: string, length: number): string {
  if (text.length <= length) return text;
  return `${text.slice(0, length).replace(/[\ud800-\udbff]$/, "")}… (${text.length - length} more characters)`;
}

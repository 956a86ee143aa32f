// The driver cuts text at NUL, and UTF-8 has no form for a lone surrogate. Each is stored as U+0001 and four hex
// digits, as is U+0001 itself. All other text is stored as it is, so ids keep their order and JSON stays readable.

// oxlint-disable no-control-regex
const suspect = /[\0\u0001\ud800-\udfff]/;
const unsafe = /[\0\u0001\p{Surrogate}]/gu;
const escaped = /\u0001(.{4})/g;

export function escapeText(text: string): string {
  if (!suspect.test(text)) return text;
  return text.replace(unsafe, (unit) => `\u0001${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

export function unescapeText(text: string): string {
  if (!text.includes("\u0001")) return text;
  return text.replace(escaped, (_, hex: string) => String.fromCharCode(Number.parseInt(hex, 16)));
}

/** A list for `json_each`, whose items compare equal to stored text. */
export function textList(items: readonly string[]): string {
  return JSON.stringify(items.map(escapeText));
}

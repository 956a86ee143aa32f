import type { Json } from "regraft";

// A step's input is a template, and a template can read secrets. So a model's text is made literal, all but for plain
// paths, which the caller checks are into the plan's own steps.

const reference = /(\{\{\s*\.[\w-]+(?:\.[\w-]+|\[\d+\])*\s*\}\})/;

/** A lone brace matters only where a reference follows it. */
const literal = (text: string, beforeReference: boolean): string =>
  text.replace(/\{+/g, (braces, at: number) =>
    braces.length > 1 || (beforeReference && at === text.length - 1) ? `{{ '${braces}' }}` : braces,
  );

/** A template that gives `value` with its references filled in. `used` is told the step that each one reads. */
export function toTemplate(value: Json, used: (id: string) => void): Json {
  if (Array.isArray(value)) return value.map((part) => toTemplate(part, used));
  if (typeof value === "object" && value !== null)
    return Object.fromEntries(Object.entries(value).map(([key, part]) => [key, toTemplate(part, used)]));
  if (typeof value !== "string") return value;
  const pieces = value.split(reference).map((piece, index, { length }) => {
    if (index % 2 === 0) return literal(piece, index < length - 1);
    used(/[\w-]+/.exec(piece)?.[0] ?? "");
    return piece;
  });
  return pieces.join("");
}

export function hasReferences(value: Json): boolean {
  let found = false;
  toTemplate(value, () => (found = true));
  return found;
}

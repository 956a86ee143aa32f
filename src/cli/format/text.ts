/** Control characters other than newline and tab, and the marks that reorder text on screen. */
const unsafe = /[^\P{Cc}\n\t]|[\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

const escape = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;

/** Text that a terminal shows rather than obeys. JSON text stays JSON of the same value. */
export function printable(text: string): string {
  return text.replaceAll("\r\n", "\n").replace(unsafe, escape);
}

/** Printable text on one line. */
export function oneLine(text: string): string {
  return printable(text).replace(/[\n\t]+/g, " ");
}

/** One printable line of at most `width` characters. */
export function clip(text: string, width: number): string {
  // Twice the width holds enough code points, and keeps the cost apart from the text's length.
  const characters = Array.from(oneLine(text.slice(0, width * 2 + 2)));
  const fits = characters.length <= width && text.length <= width * 2;
  return fits ? characters.join("") : `${characters.slice(0, width - 1).join("")}…`;
}

export function indent(text: string, by = "  "): string {
  return by + text.replaceAll("\n", `\n${by}`);
}

export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? "" : "s"}`;
}

/** Aligned columns, a row a line. */
export function table(rows: readonly (readonly string[])[]): string {
  const cells = rows.map((row) => row.map(oneLine));
  const widths: number[] = [];
  for (const row of cells) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, cell.length);
  }
  const line = (row: string[]): string =>
    row.map((cell, column) => (column === row.length - 1 ? cell : cell.padEnd(widths[column] ?? 0))).join("  ");
  return cells.map((row) => line(row).trimEnd()).join("\n");
}

/** Labelled values, without the empty ones. */
export function fields(entries: Readonly<Record<string, string | undefined>>): string {
  const present = Object.entries(entries).flatMap(([label, value]) => (value ? [{ label, value }] : []));
  const width = Math.max(...present.map(({ label }) => label.length)) + 2;
  const margin = `\n${" ".repeat(width)}`;
  return present.map(({ label, value }) => label.padEnd(width) + printable(value).replaceAll("\n", margin)).join("\n");
}

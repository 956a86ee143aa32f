/** A stretch of a string: plain text, what is between `{{` and `}}`, or the rest after a `{{` that never closes. */
export interface Piece {
  readonly kind: "text" | "code" | "unclosed";
  readonly text: string;
}

/** The index just past the CEL string that opens at `start`. */
function endOfString(text: string, start: number): number {
  const mark = text.charAt(start);
  const quote = text.startsWith(mark.repeat(3), start) ? mark.repeat(3) : mark;
  let at = start + quote.length;
  while (at < text.length && !text.startsWith(quote, at)) at += text[at] === "\\" ? 2 : 1;
  return at + quote.length;
}

/** The index of the `}}` that is outside every string and map literal, or -1. */
function endOfCode(text: string, start: number): number {
  let depth = 0;
  for (let at = start; at < text.length; at++) {
    const character = text[at];
    if (character === '"' || character === "'") at = endOfString(text, at) - 1;
    else if (character === "{") depth++;
    else if (character === "}" && depth > 0) depth--;
    else if (character === "}" && text[at + 1] === "}") return at;
  }
  return -1;
}

export function scan(text: string): Piece[] {
  const pieces: Piece[] = [];
  let at = 0;
  for (let open = text.indexOf("{{"); open !== -1; open = text.indexOf("{{", at)) {
    if (open > at) pieces.push({ kind: "text", text: text.slice(at, open) });
    const close = endOfCode(text, open + 2);
    if (close === -1) return [...pieces, { kind: "unclosed", text: text.slice(open) }];
    pieces.push({ kind: "code", text: text.slice(open + 2, close) });
    at = close + 2;
  }
  if (at < text.length) pieces.push({ kind: "text", text: text.slice(at) });
  return pieces;
}

import { RegraftError } from "../model/errors.ts";
import { excerpt, type Frame } from "./frame.ts";
import { insertedText, type Insertion, type Part, secretPlaceholder } from "./text.ts";

// These read a URL as the WHATWG parser does, for which `\` is `/` and `%2e` is a dot.
const scheme = /^\s*(?:[a-z][a-z\d+.-]*:[/\\]*|[/\\]{2,})/i;
const endOfOrigin = /[/\\?#]/;
const dotSegment = /(?<=[/\\])(?:\.|%2e){1,2}(?=[/\\]|[^!-\uffff]*$)/gi;

function refuse({ source }: Insertion, problem: string): RegraftError {
  return new RegraftError("template_forbidden", `${excerpt(source)} in a URL ${problem}`);
}

function encode(text: string): string {
  // Through UTF-8, since half a surrogate pair makes `encodeURIComponent` throw.
  return encodeURIComponent(Buffer.from(text).toString());
}

/** A value before the path may fill a place that the author left for it in the origin, and nothing more. */
function insideOrigin(insertion: Insertion, value: string, before: string, after: string): string {
  const [rest = ""] = after.split(endOfOrigin, 1);
  if (rest.includes("@")) return encode(value);
  if (value === secretPlaceholder) return value;
  const extendsHost = /[^.:@-]$/.test(before) && !/^[\w.-]/.test(rest);
  if (extendsHost) {
    if (value === "" || (insertion.raw && /^[/?#]/.test(value))) return value;
    throw refuse(insertion, 'could change the host; put a "/" before it, or wrap a path that starts with "/" in raw()');
  }
  const wholeHost = before === "" && rest === "";
  if ((wholeHost ? /^(?:[\w.-]+|\[[\da-f:]+\])(?::\d+)?$/i : /^[\w.-]+$/).test(value)) return value;
  throw refuse(insertion, 'is part of the host or port, so its value must be letters, digits, ".", "_" and "-"');
}

/** Renders a URL in which a value is data: it stays inside its own path segment or query parameter. */
export function renderUrl(parts: readonly Part[], frame: Frame): string {
  const spans: { readonly insertion: Insertion; readonly start: number; readonly end: number }[] = [];
  let url = "";
  let inOrigin = true;
  for (const [index, part] of parts.entries()) {
    if (typeof part === "string") {
      url += part;
    } else if (index === 0) {
      url = insertedText(part, frame).trim();
    } else {
      const text = insertedText(part, frame);
      const value = part.raw ? text.replace(/[\t\n\r]/g, encode) : text;
      const start = url.length;
      const before: string = inOrigin ? url.replace(scheme, "") : "";
      inOrigin &&= !endOfOrigin.test(before);
      if (inOrigin) {
        const after = parts.slice(index + 1).filter((later) => typeof later === "string");
        url += insideOrigin(part, value, before, after.join(""));
      } else {
        url += part.raw ? value : encode(value);
      }
      spans.push({ insertion: part, start, end: url.length });
    }
  }
  const [path = ""] = url.split(/[?#]/, 1);
  for (const { index, 0: dots } of path.matchAll(dotSegment)) {
    const span = spans.find(({ start, end }) => start <= index + dots.length && end >= index);
    if (span) throw refuse(span.insertion, 'makes a "." or ".." segment, which would lead to another path');
  }
  return url;
}

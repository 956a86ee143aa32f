import { asText, type Json } from "../model/json.ts";
import { compileCel } from "./cel/compile.ts";
import type { Findings } from "./findings.ts";
import { excerpt, explain, Failure, type Frame, type Render, spend, textCost } from "./frame.ts";
import { compilePath, parsePath } from "./path.ts";
import { scan } from "./scan.ts";

/** What `Bindings.secret` gives when a value is rendered for the record. */
export const secretPlaceholder = "[secret]";

/** One `{{ … }}`. */
export interface Insertion {
  readonly source: string;
  readonly raw: boolean;
  readonly render: Render;
}

export type Part = string | Insertion;

const escapeHint = "to write the braces themselves, use {{ '{{' }}";

function compileInsertion(code: string, findings: Findings): Part {
  const source = `{{${code}}}`;
  const text = code.trim();
  if (text === "") {
    findings.fault(`${excerpt(source)} is empty`, escapeHint);
    return source;
  }
  const known = findings.secrets.length;
  const path = parsePath(text);
  const { render, raw, constant } = path
    ? { render: compilePath(path, findings), raw: false, constant: undefined }
    : compileCel(text, "template", findings);
  if (constant !== undefined) return constant;
  const secrets = findings.secrets.slice(known);
  return {
    source,
    raw,
    render(frame) {
      try {
        const value = render(frame);
        if (secrets.length > 0) frame.bindings.derived?.(value);
        return value;
      } catch (error) {
        // `int(secrets.PORT)` fails on the placeholder alone. The rendering for the call meets any real failure.
        const standsIn = (name: string): boolean => frame.bindings.secret(name) === secretPlaceholder;
        if (error instanceof Failure && secrets.some(standsIn)) return secretPlaceholder;
        throw explain(error, source, secrets.length > 0);
      }
    },
  };
}

/** A string as its text and insertions. A quoted constant, such as `{{ '{{' }}`, counts as text. */
export function compileText(text: string, findings: Findings): Part[] {
  return scan(text).map((piece) => {
    if (piece.kind === "code") return compileInsertion(piece.text, findings);
    if (piece.kind === "unclosed") {
      findings.fault(`${excerpt(piece.text)} is never closed`, `check its quotes and end it with }}; ${escapeHint}`);
    }
    return piece.text;
  });
}

/** The insertion that is the whole string, which keeps its value's type. */
export function soleInsertion(parts: readonly Part[]): Insertion | undefined {
  const [first] = parts;
  return parts.length === 1 && typeof first === "object" ? first : undefined;
}

export function insertedText(insertion: Insertion, frame: Frame): string {
  const text = asText(insertion.render(frame));
  try {
    spend(frame, textCost(text.length));
  } catch (error) {
    throw explain(error, insertion.source, false);
  }
  return text;
}

export function renderText(parts: readonly Part[], frame: Frame): Json {
  let text = "";
  for (const part of parts) text += typeof part === "string" ? part : insertedText(part, frame);
  return text;
}

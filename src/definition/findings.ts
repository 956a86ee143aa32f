import type { Problem } from "../model/errors.ts";
import { isObject, type Json } from "../model/json.ts";

/** The keys and indexes that lead to a part of a document. */
export type Path = readonly (string | number)[];

/** A problem that knows its path, and not yet its line. */
export interface Finding {
  readonly path: Path;
  readonly message: string;
  readonly hint: string;
  /** The key is at fault rather than its value. */
  readonly onKey?: boolean;
  readonly warning?: boolean;
}

export type Report = (finding: Finding) => void;

export interface Position {
  readonly line: number;
  readonly column: number;
}

/** Where findings come from. A document that was never text has no `locate`. */
export interface Origin {
  readonly file: string;
  readonly document?: Json;
  readonly locate?: (path: Path, onKey?: boolean) => Position;
  readonly spellingOf?: (path: Path) => string | undefined;
}

/** More than anyone reads. It bounds the cost of a generated file with the same slip on every line. */
export const mostProblems = 1000;

export function fileProblem(file: string, message: string, hint: string): Problem {
  return { file, line: 0, column: 0, message, hint, warning: false };
}

export function isError(problem: { readonly warning?: boolean }): boolean {
  return problem.warning !== true;
}

export function toProblems(findings: readonly Finding[], origin: Origin): Problem[] {
  const { file, locate } = origin;
  const errorsFirst = [...findings.filter(isError), ...findings.filter((finding) => !isError(finding))];
  const problems = errorsFirst.slice(0, mostProblems).map(({ path, message, hint, onKey, warning = false }) => {
    const { line, column } = locate?.(path, onKey) ?? { line: 0, column: 0 };
    const where = locate || path.length === 0 ? "" : ` (at ${formatPath(path)})`;
    return { file, line, column, message: `${subjectOf(path, origin)}${message}${where}`, hint, warning };
  });
  const rest = errorsFirst.slice(mostProblems);
  if (rest.length === 0) return problems;
  const more = fileProblem(file, `and ${rest.length} more problems`, "mend those above, then check again");
  return [...problems, { ...more, warning: !rest.some(isError) }];
}

/** The problems of a file's text and of its content, in order. */
export function allProblems(ofText: readonly Problem[], findings: readonly Finding[], origin: Origin): Problem[] {
  // What is found in a part that was misread is only an echo.
  const misread = new Set(ofText.map(({ line, column }) => `${line}:${column}`));
  const ofContent = toProblems(findings, origin).filter(({ line, column }) => !misread.has(`${line}:${column}`));
  return inFileOrder([...ofText, ...ofContent]);
}

/** Top to bottom, with those about the whole file last. */
export function inFileOrder(problems: readonly Problem[]): Problem[] {
  const lineOf = (problem: Problem): number => problem.line || Number.MAX_SAFE_INTEGER;
  return problems.toSorted((a, b) => lineOf(a) - lineOf(b) || a.column - b.column);
}

/** A user's text in quotes, cut short, for a message. */
export function quoted(text: string): string {
  return JSON.stringify(text.length > 60 ? `${text.slice(0, 60)}…` : text);
}

function formatPath(path: Path): string {
  return path.map((part, index) => (typeof part === "number" ? `[${part}]` : index ? `.${part}` : part)).join("");
}

function subjectOf([list, index]: Path, { document, spellingOf }: Origin): string {
  if ((list !== "steps" && list !== "nodes") || typeof index !== "number" || !isObject(document)) return "";
  const entries = document[list];
  const entry = Array.isArray(entries) ? entries[index] : undefined;
  const given = isObject(entry) ? entry["id"] : undefined;
  const id = typeof given === "number" ? (spellingOf?.([list, index, "id"]) ?? String(given)) : given;
  return typeof id === "string" ? `${list.slice(0, -1)} ${quoted(id)}: ` : "";
}

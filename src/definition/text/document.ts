import { RegraftError, type Problem } from "../../model/errors.ts";
import { nestsDeeperThan, type Json } from "../../model/json.ts";
import type { Limits } from "../../model/limits.ts";
import { fileProblem, mostProblems, type Origin, type Path, type Position } from "../findings.ts";
import { jsonSyntaxFault, readJson } from "./json.ts";
import { tooDeep, unreadable, type Parsed } from "./parsed.ts";
import { readYaml } from "./yaml.ts";

export type FileLimits = Pick<Limits, "fileBytes" | "fileSteps" | "fileDepth">;

/** A file's text, or a value that stands in for it. `file` names it in problems. */
export type Source =
  | { readonly file: string; readonly text: string }
  | { readonly file: string; readonly document: Json };

/** A source, read as far as it can be. It may have both a document and problems. */
export interface Opened extends Origin {
  readonly problems: Problem[];
}

export interface DocumentReading {
  /** Absent if there is any problem. An empty file gives null. */
  readonly document?: Json;
  readonly problems: Problem[];
  /** Where the part at `path` is, or else the nearest part around it. */
  readonly locate: (path: Path) => Position;
}

/** A file's bytes as text. Throws `invalid_request` unless they are UTF-8. */
export function decodeFile(bytes: Uint8Array): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch (cause) {
    throw new RegraftError("invalid_request", "the file is not UTF-8 text; save it as UTF-8", { cause });
  }
}

/** Reads YAML 1.2 or JSON. A file named `.json` must be JSON. */
export function readDocument(text: string, file: string, limits: FileLimits): DocumentReading {
  const { document, problems, locate } = openText(text, file, { ...limits, fileSteps: Infinity });
  return problems.length > 0 ? { problems, locate } : { document, problems, locate };
}

export function openSource(source: Source, limits: FileLimits): Opened {
  if ("text" in source) return openText(source.text, source.file, limits);
  const { file, document } = source;
  if (nestsDeeperThan(document, limits.fileDepth)) {
    const { message, hint } = tooDeep(0, limits.fileDepth);
    return { file, problems: [fileProblem(file, message, hint)] };
  }
  const oversize = sizeProblem(JSON.stringify(document), file, limits);
  return oversize ? { file, problems: [oversize] } : { file, document, problems: [] };
}

export function sizeProblem(text: string, file: string, { fileBytes }: FileLimits): Problem | undefined {
  const bytes = Buffer.byteLength(text);
  if (bytes <= fileBytes) return undefined;
  const message = `the file is ${bytes} bytes, over the limit of ${fileBytes} (limits.file_bytes)`;
  return fileProblem(file, message, "keep large data in files of its own, or raise the limit in regraft.yaml");
}

function openText(raw: string, file: string, limits: FileLimits): Opened & Pick<DocumentReading, "locate"> {
  const oversize = sizeProblem(raw, file, limits);
  if (oversize) return { file, problems: [oversize], locate: () => ({ line: 0, column: 0 }) };
  const text = raw.replace(/^\uFEFF/, "").replace(/\r\n?/g, "\n");
  const parsed = parse(text, file, limits);
  const positionOf = createPositions(text);
  return {
    file,
    document: parsed.value,
    problems: parsed.faults
      .slice(0, mostProblems)
      .map(({ offset, message, hint }) => ({ file, ...positionOf(offset), message, hint, warning: false })),
    locate: (path: Path, onKey?: boolean) => positionOf(parsed.offsetOf(path, onKey === true)),
    spellingOf: (path) => parsed.spellingOf(path),
  };
}

function parse(text: string, file: string, { fileDepth, fileBytes, fileSteps }: FileLimits): Parsed {
  const nul = text.indexOf("\0");
  if (nul >= 0) return unreadable([{ offset: nul, message: "the file holds a NUL byte", hint: "save it as UTF-8" }]);
  if (/^\s*```/.test(text)) {
    return unreadable([{ offset: 0, message: "the file starts with a Markdown fence", hint: "remove the ``` lines" }]);
  }
  const mustBeJson = /\.json$/i.test(file) && /\S/.test(text);
  const json = mustBeJson || /^\s*[[{]/.test(text) ? readJson(text, fileDepth) : undefined;
  if (json) return json;
  if (mustBeJson) return unreadable([jsonSyntaxFault(text, fileDepth)]);
  return readYaml(text, { depth: fileDepth, bytes: fileBytes, steps: fileSteps });
}

function createPositions(text: string): (offset: number) => Position {
  const starts: number[] = [];
  return (offset) => {
    if (starts.length === 0) {
      starts.push(0);
      for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) starts.push(at + 1);
    }
    let [low, high] = [0, starts.length - 1];
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if ((starts[middle] ?? 0) <= offset) low = middle;
      else high = middle - 1;
    }
    return { line: low + 1, column: offset - (starts[low] ?? 0) + 1 };
  };
}

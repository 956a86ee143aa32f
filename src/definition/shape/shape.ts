import { kindOf, type Json, type JsonObject } from "../../model/json.ts";
import { quoted, type Path, type Report } from "../findings.ts";

/**
 * The form of a part of a file, as a reader and as JSON Schema. Zod would do, but takes over 40 ms to import.
 * `read` reports all that is wrong and gives what is sound, so that later checks still run. What it gives is still in
 * the file's own spelling, and reads the same a second time.
 */
export interface Shape<T> {
  readonly schema: JsonObject;
  read(value: Json, at: Cursor): T | undefined;
}

export type Infer<S> = S extends Shape<infer T> ? T : never;

export interface Cursor {
  /** Changes as the reader moves. */
  readonly path: (string | number)[];
  readonly report: Report;
  readonly spellingOf?: (path: Path) => string | undefined;
}

export function readPart<T extends Json>(
  shape: Shape<T>,
  value: Json,
  key: string | number,
  at: Cursor,
): T | undefined {
  at.path.push(key);
  const result = shape.read(value, at);
  at.path.pop();
  return result;
}

/** Reports the value at the cursor. `complaint` follows the name of its field. */
export function refuse(at: Cursor, complaint: string, hint: string): undefined {
  const field = at.path.findLast((part) => typeof part === "string") ?? "the file";
  const subject = typeof at.path.at(-1) === "number" ? `an entry of ${field}` : field;
  at.report({ path: [...at.path], message: `${subject} ${complaint}`, hint });
  return undefined;
}

export function mismatch(at: Cursor, value: Json, expected: string, hint: string): undefined {
  if (value === null) return refuse(at, `is empty, and must be ${expected}`, hint);
  const shown = typeof value === "object" ? kindOf(value) : typeof value === "string" ? quoted(value) : String(value);
  return refuse(at, `must be ${expected}, not ${shown}`, hint);
}

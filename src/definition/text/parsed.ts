import type { Json } from "../../model/json.ts";
import type { Path } from "../findings.ts";

/** A fault in the text itself. */
export interface TextFault {
  readonly offset: number;
  readonly message: string;
  readonly hint: string;
}

/** What the YAML and JSON readers both give. */
export interface Parsed {
  /** Absent if the syntax is broken. With lesser faults it is the best reading, so that checking can go on. */
  readonly value?: Json;
  readonly faults: readonly TextFault[];
  /** Where the part at `path` starts, or else the nearest part around it. */
  offsetOf(path: Path, onKey: boolean): number;
  /** The number at `path` as it was typed, if that may differ from how it prints. */
  spellingOf(path: Path): string | undefined;
}

export function unreadable(faults: readonly TextFault[]): Parsed {
  return { faults, offsetOf: () => 0, spellingOf: () => undefined };
}

export function tooDeep(offset: number, depth: number): TextFault {
  const message = `values are nested more than ${depth} deep (limits.file_depth)`;
  return { offset, message, hint: "flatten them, or raise the limit in regraft.yaml" };
}

export function tooManySteps(limit: number): Omit<TextFault, "offset"> {
  const message = `the workflow has more than ${limit} steps (limits.file_steps)`;
  return { message, hint: "use for_each for repeated work, split the workflow, or raise the limit in regraft.yaml" };
}

export function repeatedKey(offset: number, key: string): TextFault {
  const message = `the key ${JSON.stringify(key)} appears twice in one map`;
  return { offset, message, hint: "keep one of the two; if a new list entry starts here, mark it as one" };
}

export function notFinite(offset: number, typed: string): TextFault {
  return {
    offset,
    message: `${typed} is not a number that JSON can hold`,
    hint: "put it in quotes to keep it as text",
  };
}

import type { Problem } from "../model/errors.ts";
import type { Json, JsonObject } from "../model/json.ts";
import { buildRules } from "./approve.ts";
import { allProblems, isError, type Finding, type Path, type Position, type Report } from "./findings.ts";
import { entriesOf } from "./shape/collections.ts";
import { profileFile } from "./shape/declared.ts";
import type { Shape } from "./shape/shape.ts";
import { openSource, type FileLimits, type Source } from "./text/document.ts";

/** A name that a file gives, with its place. Whether there is such a thing depends on other files. */
export interface Mention extends Position {
  readonly name: string;
}

/** What one `*.agent.yaml` says by itself. */
export interface Profile {
  readonly description: string;
  readonly parent: Mention | undefined;
  /** The settings of `llm`, apart from `approve`. */
  readonly settings: JsonObject;
  readonly approve: readonly Json[];
  /** The tools in `tools` and `approve`. */
  readonly tools: readonly Mention[];
}

export interface Declared<T> {
  /** Absent if there is an error. */
  readonly value: T | undefined;
  readonly problems: Problem[];
}

interface Reader {
  readonly report: Report;
  readonly mention: (name: string, path: Path) => Mention;
}

function readDeclared<Spec, T>(
  source: Source,
  limits: FileLimits,
  shape: Shape<Spec>,
  build: (spec: Spec, reader: Reader) => T,
): Declared<T> {
  const opened = openSource(source, limits);
  const { document, spellingOf, locate } = opened;
  if (document === undefined) return { value: undefined, problems: opened.problems };
  const findings: Finding[] = [];
  const report: Report = (finding) => void findings.push(finding);
  const mention: Reader["mention"] = (name, path) => ({ name, line: 0, column: 0, ...locate?.(path) });
  const spec = shape.read(document, { path: [], report, spellingOf });
  const value = spec === undefined ? undefined : build(spec, { report, mention });
  const problems = allProblems(opened.problems, findings, opened);
  return { value: problems.some(isError) ? undefined : value, problems };
}

export function readProfile(source: Source, limits: FileLimits): Declared<Profile> {
  return readDeclared(source, limits, profileFile, (spec, { mention, report }): Profile => {
    const { description = "", extends: parent, approve, ...settings } = spec;
    buildRules(approve, { path: ["approve"], report, uses: [] });
    const [tools, rules] = [entriesOf(spec.tools), entriesOf(approve)];
    return {
      description,
      parent: parent === undefined ? undefined : mention(parent, ["extends"]),
      settings: { ...settings, ...(spec.tools !== undefined && { tools: tools.map(([name]) => name) }) },
      approve: rules.map(([rule]) => rule),
      tools: [
        ...tools.map(([name, at]) => mention(name, ["tools", ...at])),
        ...rules.map(([{ tool = "" }, at]) => mention(tool, ["approve", ...at, "tool"])),
      ],
    };
  });
}

import { compileTemplate, secretsOnly } from "../expression/index.ts";
import { type Problem, RegraftError } from "../model/errors.ts";
import type { Json, JsonObject } from "../model/json.ts";
import type { McpAddress } from "../model/mcp.ts";
import { buildRules } from "./approve.ts";
import { allProblems, isError, type Finding, type Path, type Position, type Report } from "./findings.ts";
import { entriesOf } from "./shape/collections.ts";
import { profileFile, serverFile } from "./shape/declared.ts";
import type { Shape } from "./shape/shape.ts";
import { schemaAt } from "./site.ts";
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
  /** The tools in `tools`, `allowed_tools` and `approve`. */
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
    schemaAt({ path: [], report, uses: [] }, "schema", spec.schema);
    return {
      description,
      parent: parent === undefined ? undefined : mention(parent, ["extends"]),
      settings: { ...settings, ...(spec.tools !== undefined && { tools: tools.map(([name]) => name) }) },
      approve: rules.map(([rule]) => rule),
      tools: [
        ...tools.map(([name, at]) => mention(name, ["tools", ...at])),
        ...entriesOf(spec.allowed_tools).map(([name, at]) => mention(name, ["allowed_tools", ...at])),
        ...rules.map(([{ tool = "" }, at]) => mention(tool, ["approve", ...at, "tool"])),
      ],
    };
  });
}

const secretForm = 'write "{{.secrets.NAME}}", in quotes';

function checkSecretText(source: string, path: Path, report: Report): void {
  const template = compileTemplate(source, ({ message, hint }) => report({ path, message, hint }));
  if (/\$\{\w[^}]*\}/.test(source)) report({ path, message: "${…} is sent as it is", hint: secretForm, warning: true });
  try {
    template.render(secretsOnly({ secret: () => "" }));
  } catch (error) {
    // Any other failure may come of the blank that stands in for the secret.
    if (error instanceof RegraftError && error.code === "template_forbidden") {
      report({ path, message: error.message, hint: secretForm });
    }
  }
}

export function readServer(source: Source, limits: FileLimits): Declared<McpAddress> {
  return readDeclared(source, limits, serverFile, (spec, { report }): McpAddress => {
    const { url, cwd = ".", env = {}, headers = {} } = spec;
    for (const [field, texts] of Object.entries({ env, headers })) {
      for (const [key, text] of Object.entries(texts)) checkSecretText(text, [field, key], report);
    }
    for (const field of ["command", "args", "cwd", "url"] as const) {
      for (const [, at] of entriesOf(spec[field]).filter(([text]) => /\{\{\s*\.?secrets\b/.test(text))) {
        const hint = `put it in ${field === "url" ? "headers" : "env"}, where others cannot see it`;
        report({ path: [field, ...at], message: `${field} cannot read a secret`, hint });
      }
    }
    if (url !== undefined) return { url, headers };
    const command = [...entriesOf(spec.command), ...entriesOf(spec.args)].map(([word]) => word);
    if (typeof spec.command === "string" && spec.args === undefined && /\s/.test(spec.command)) {
      const hint = `write it as a list: ${JSON.stringify(spec.command.trim().split(/\s+/))}`;
      report({ path: ["command"], message: "command is not run by a shell, so it is not split into words", hint });
    } else if (command[0] === "") report({ path: ["command"], message: "command is empty", hint: "name a program" });
    return { command, cwd, env };
  });
}

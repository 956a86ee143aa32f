import path from "node:path";
import { formatProblem, messageOf, type Problem } from "../model/errors.ts";
import { defaultLimits } from "../model/limits.ts";
import { usageError } from "./exit.ts";
import { isDocument, readSource } from "./files.ts";
import type { Io } from "./io.ts";
import { jsonOption } from "./option-values.ts";

export interface InputOptions {
  readonly input?: string;
  readonly inputJson?: string;
  readonly inputFile?: string;
}

/** The daemon applies its own limits to the value, so these are the most that it can be configured to take. */
const inputLimits = { ...defaultLimits, fileBytes: Infinity, fileDepth: 1000 };

function asInputProblem(problem: Problem): Problem {
  if (!problem.message.includes("limits.file_depth")) return problem;
  return { ...problem, message: "the input is nested deeper than limits.value_depth can allow", hint: "flatten it" };
}

/** Any text is YAML of some kind, which would fold its lines and drop its comments, so only JSON is recognised. */
function jsonOrText(io: Io, file: string, text: string): string {
  try {
    JSON.parse(text);
    return text;
  } catch (error) {
    if (/^\s*(\{|\[\s*[{"])/.test(text))
      io.note(`warning: ${file} is taken as one string, since it is not JSON: ${messageOf(error)}`, "yellow");
    return JSON.stringify(text);
  }
}

/** As JSON text. */
async function readInputFile(io: Io, name: string): Promise<string> {
  const { file, text } = await readSource(io, name);
  if (!isDocument(name)) return path.extname(name) === "" ? jsonOrText(io, file, text) : JSON.stringify(text);
  const { readDocument } = await import("../definition/index.ts");
  const { document = null, problems } = readDocument(text, file, inputLimits);
  if (problems.some(({ warning }) => !warning))
    throw usageError(problems.map(asInputProblem).map(formatProblem).join("\n"));
  return JSON.stringify(document);
}

/** JSON text, or "" for no input. */
export async function inputText(io: Io, { input, inputJson, inputFile }: InputOptions): Promise<string> {
  if (inputFile !== undefined) return readInputFile(io, inputFile);
  if (inputJson === undefined) return input === undefined ? "" : JSON.stringify(input);
  jsonOption("--input-json", inputJson);
  return inputJson;
}

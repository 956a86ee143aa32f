import type { ErrorCode, YAMLError } from "yaml";
import { mostProblems } from "../findings.ts";
import type { TextFault } from "./parsed.ts";

export function unquotedTemplate(offset: number): TextFault {
  const message = "a template without quotes, which YAML reads as a map";
  return { offset, message, hint: 'put the whole value in quotes, as in "{{.input}}"' };
}

const indentation = "line up the keys of a map, and the dashes of a list, in one column";
const quoting = 'put quotes around a value that holds ": " or " #", or that starts with punctuation';

const hints: Partial<Record<ErrorCode, string>> = {
  BAD_INDENT: `${indentation}, and close every [ and {`,
  BAD_DQ_ESCAPE: "double the backslash, or use single quotes",
  BLOCK_AS_IMPLICIT_KEY: `${quoting}; ${indentation}`,
  MULTILINE_IMPLICIT_KEY: `write each entry as "key: value", with a space after the colon; ${indentation}`,
  MISSING_CHAR: `close every quote and bracket, and ${indentation}`,
};

/** Slips that the parser reports only by their effects. Each is looked for on the line of an error. */
const slips = [
  { pattern: /^ *\t/, message: "a tab is used to indent", hint: "indent with spaces" },
  { pattern: /^[^"'#]*:\u00a0|^[ -]*\u00a0/, message: "a no-break space stands for a space", hint: "type a space" },
];

/** One fault for each line with errors, since one slip sets off several. */
export function syntaxFaults(errors: readonly YAMLError[], text: string): TextFault[] {
  const faults: TextFault[] = [];
  let end = -1;
  for (const { pos, code, message } of errors.toSorted((a, b) => a.pos[0] - b.pos[0])) {
    const [offset] = pos;
    if (offset <= end) continue;
    const start = offset === 0 ? 0 : text.lastIndexOf("\n", offset - 1) + 1;
    end = text.includes("\n", offset) ? text.indexOf("\n", offset) : text.length;
    const line = text.slice(start, end);
    const template = line.replace(/"[^"]*"?|'[^']*'?/g, (quote) => " ".repeat(quote.length)).indexOf("{{");
    const slip = slips.find(({ pattern }) => pattern.test(line));
    if (slip) faults.push({ offset, message: slip.message, hint: slip.hint });
    else if (template >= 0 && start + template <= offset) faults.push(unquotedTemplate(start + template));
    else faults.push({ offset, message: `not valid YAML: ${message}`, hint: hints[code] ?? quoting });
    if (faults.length === mostProblems) break;
  }
  // A tab throws off the indentation of the lines around it, whose errors go once it does.
  const tabs = faults.filter((fault) => fault.message === slips[0]?.message);
  return tabs.length > 0 ? tabs : faults;
}

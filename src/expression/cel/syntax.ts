import type { ASTNode } from "@marcbachmann/cel-js";
import { excerpt } from "../frame.ts";
import { parse } from "./library.ts";
import { stepMaps } from "./names.ts";
import type { Scope } from "./scope.ts";

const mostCharacters = 100_000;
const strings = /"(?:[^"\\]|\\.)*"?|'(?:[^'\\]|\\.)*'?/gs;
const stepEntry = new RegExp(String.raw`(?<![\w.])(${stepMaps.join("|")})\.(\w+(?:-+\w+)*)`, "g");

function syntaxHint(code: string, use: Scope["use"]): string {
  if (use === "condition" && code.includes("{{")) return "a condition has no braces: write it as steps.check.score > 3";
  if (/(?<![\w)\]}"'\s])\s*\.[a-z_]|^\.[a-z_]/i.test(code.replace(/\s+/g, " "))) {
    return "a path with a leading dot stands alone in {{ }}; in an expression, write input.name or steps.id.name";
  }
  if (/(?<![=!<>])=(?!=)|===/.test(code)) return "compare with ==";
  if (/\b(?:and|or|not)\b/.test(code)) return "the logical operators are &&, || and !";
  if (use === "condition") return "a condition is CEL, such as steps.check.score > 3";
  return "write a path such as {{.step.key}}, or CEL; to write the braces themselves, use {{ '{{' }}";
}

/** The syntax tree, or undefined once the faults in the text are reported. */
export function readSyntax({ source, use, findings }: Scope): ASTNode | undefined {
  if (source.length > mostCharacters) {
    findings.fault(`an expression may have at most ${mostCharacters} characters`, "keep large values in variables");
    return undefined;
  }
  const code = source.replace(strings, '""');
  // `steps.try-2` parses, as a subtraction, so this cannot wait for a syntax error.
  const misread = [...code.matchAll(stepEntry)].filter(([, , id = ""]) => /^\d|-/.test(id));
  for (const [text, map, id = ""] of misread) {
    const reason = id.includes("-") ? "reads the hyphen as a minus" : "takes no name that starts with a digit";
    const subtract = id.includes("-") ? ", or put spaces around a minus" : "";
    findings.fault(`CEL ${reason} in ${text}`, `write ${map}["${id}"]${subtract}`);
  }
  if (misread.length > 0) return undefined;
  const tree = parse(source);
  if (typeof tree !== "string") return tree;
  findings.fault(source ? `cannot read ${excerpt(source)}: ${tree}` : "the expression is empty", syntaxHint(code, use));
  return undefined;
}

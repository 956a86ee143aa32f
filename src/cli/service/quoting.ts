// Each setting of a unit has its own rules: see systemd.syntax(7), and "Command lines" in systemd.service(5).
import { usageError } from "../exit.ts";

/** For a setting that takes the rest of its line as it is, but for `%` specifiers. */
export function bare(text: string): string {
  if (/\p{Cc}|[\s\\]$/u.test(text)) {
    const fix = "choose a path with no control character, and with no space or backslash at its end";
    throw usageError(`a unit cannot hold ${JSON.stringify(text)}; ${fix}`);
  }
  return text.replaceAll("%", "%%");
}

/** One word of a list. */
export function word(text: string): string {
  return /^[\w/.:=@+-]+$/.test(text) ? text : `"${bare(text).replace(/["\\]/g, "\\$&")}"`;
}

/** Variables are expanded in the arguments, but not in the program's path. */
export function commandLine(program: string, args: readonly string[]): string {
  if (/["'\\]/.test(program))
    throw usageError(`systemd cannot run ${program}; move it to a path with no quote or backslash`);
  return [program, ...args.map((arg) => arg.split("$").join("$$"))].map(word).join(" ");
}

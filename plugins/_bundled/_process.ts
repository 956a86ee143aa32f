import { asText, type Json, type JsonObject, type ToolContext } from "regraft";
import { codeOf, failure, quoting, refusal } from "./_failure.ts";

/** What `exec` and `shell` both take. */
export interface ProcessInput {
  readonly stdin?: Json;
  readonly env?: JsonObject;
  readonly cwd?: string;
  readonly ok_exit_codes?: readonly number[];
}

export interface ProcessOutput {
  readonly stdout: string;
  readonly stderr: string;
  readonly exit_code: number | null;
}

export const processProperties = {
  stdin: { description: "Its standard input. A value other than text goes in as JSON." },
  env: { type: "object", propertyNames: { pattern: "^[^=]+$" }, description: "Environment variables to add." },
  cwd: { type: "string", description: "The folder to run in. Default: the working folder." },
  ok_exit_codes: {
    type: "array",
    items: { type: "integer" },
    minItems: 1,
    description: "The exit codes that count as success. Default: [0].",
  },
};

/** A shell's exit codes for a command that cannot be executed, and for one that is not found. */
const cannotRun: ReadonlySet<number | null> = new Set([126, 127]);

/** What `ctx.spawn` threw, marked as permanent where it is. */
function spawnFailure(error: unknown, name: string): unknown {
  if (!(error instanceof Error)) return error;
  switch (codeOf(error)) {
    case "ENOENT":
    case "EACCES":
      return refusal("cannot_start", error.message);
    case "E2BIG":
      return refusal("cannot_start", `the arguments and env of ${name} are too long; pass large values in stdin`);
    case "ERR_INVALID_ARG_VALUE":
      return refusal("invalid_input", `the arguments and env of ${name} cannot hold a NUL character; use stdin`);
    case "too_large":
      return refusal("too_large", error.message);
    default:
      return error;
  }
}

/** Runs a command to its end. `name` is what messages call it. */
export async function runProcess(
  { name, command }: { readonly name: string; readonly command: readonly string[] },
  input: ProcessInput,
  ctx: ToolContext,
): Promise<ProcessOutput> {
  const running = ctx.spawn(command, {
    cwd: input.cwd,
    env: Object.fromEntries(Object.entries(input.env ?? {}).map(([key, value]) => [key, asText(value)])),
    stdin: input.stdin === undefined ? undefined : asText(input.stdin),
  });
  const { stdout, stderr, exitCode, signal } = await running.catch((error: unknown) => {
    throw spawnFailure(error, name);
  });
  const output = { stdout, stderr, exit_code: exitCode };
  if (exitCode !== null && (input.ok_exit_codes ?? [0]).includes(exitCode)) return output;
  const said = quoting(stderr, "stderr");
  if (exitCode === null)
    throw failure("killed", `${name} was ended by ${signal}${said}`, { output, outcomeUnknown: true });
  throw failure("exit_code", `${name} exited with code ${exitCode}${said}`, {
    output,
    permanent: cannotRun.has(exitCode),
  });
}

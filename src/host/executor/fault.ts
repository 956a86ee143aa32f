import { inspect } from "node:util";
import type { Fault } from "../../model/calls.ts";
import { installedFile } from "../../model/installation.ts";
import { toText, type Json, type ValueLimits } from "../../model/json.ts";
import { defaultLimits } from "../../model/limits.ts";
import { once } from "../../model/once.ts";
import { copyJson } from "../../sdk/json-copy.ts";
import { createMask, cut, type Mask } from "../mask.ts";

const longestMessage = 8192;
const longestStack = 16_384;
const longestName = 200;
/** A century. The wait often comes from a remote server, and its end must still be a date. */
const longestWait = 36_525 * 86_400_000;
const mostCauses = 5;
const ownCode = once(() => installedFile("dist/"));

type Fields = Readonly<Record<string, unknown>>;

const hasFields = (value: unknown): value is Fields => typeof value === "object" && value !== null;

/** Anything that user code threw, masked and bounded. It never throws itself. */
export function faultOf(thrown: unknown, mask = createMask(), limits: ValueLimits = defaultLimits): Fault {
  const safe = (text: string, length: number): string => cut(mask.text(text), length);
  try {
    const { code, stack, permanent, retryAfterMs, outcomeUnknown, output, stepId }: Fields = hasFields(thrown)
      ? thrown
      : {};
    const partial = output === undefined || output === null ? undefined : partialOutput(output, mask, limits);
    const waits = typeof retryAfterMs === "number" && Number.isFinite(retryAfterMs) && retryAfterMs > 0;
    return {
      code: typeof code === "string" && code !== "" ? safe(code, longestName) : "tool_failed",
      message: safe(withCauses(thrown), longestMessage),
      ...(typeof stack === "string" && { stack: cut(userFrames(mask.text(stack)), longestStack) }),
      ...(permanent === true && { permanent }),
      ...(outcomeUnknown === true && { outcomeUnknown }),
      ...(waits && { retryAfterMs: Math.min(Math.ceil(retryAfterMs), longestWait) }),
      ...(partial !== undefined && { output: partial }),
      ...(typeof stepId === "string" && { stepId: safe(stepId, longestMessage) }),
    };
  } catch {
    return { code: "tool_failed", message: "it threw something that cannot be read" };
  }
}

/** Text as it is, and anything else as the console shows it, but uncut, so that a secret in it can be found. */
export function describe(value: unknown): string {
  return typeof value === "string" ? value : inspect(value, { maxStringLength: null, breakLength: Infinity });
}

/** "fetch failed" says nothing; its cause does. */
function withCauses(thrown: unknown): string {
  let text = ownMessage(thrown);
  let error = thrown;
  for (let depth = 0; depth < mostCauses && hasFields(error) && error.cause !== undefined; depth++) {
    error = error.cause;
    const message = ownMessage(error);
    if (!text.includes(message)) text += `: ${message}`;
  }
  return text;
}

function ownMessage(error: unknown): string {
  if (!hasFields(error)) return describe(error);
  if (typeof error.message === "string" && error.message !== "") return error.message;
  if (error instanceof AggregateError) return error.errors.slice(0, mostCauses).map(ownMessage).join("; ");
  return error instanceof Error ? error.name : describe(error);
}

function userFrames(stack: string): string {
  const isOurs = (line: string): boolean =>
    /^ +at /.test(line) && (line.includes(ownCode()) || /[ (]node:(internal|async_hooks)/.test(line));
  return stack
    .split("\n")
    .filter((line) => !isOurs(line))
    .join("\n");
}

/** The failure matters more than what came with it, so an output that cannot be kept is left out. */
function partialOutput(output: unknown, mask: Mask, limits: ValueLimits): Json | undefined {
  try {
    const value = mask.value(copyJson(output, { what: "it", code: "invalid_output", depth: limits.valueDepth }));
    toText(value, "it", limits);
    return value;
  } catch {
    return undefined;
  }
}

import { RegraftError } from "../../model/errors.ts";

/** Scripts need not be type-checked, so every argument is looked at. */
export function refuseCall(member: string, needs: string): never {
  throw new RegraftError("invalid_call", `ctx.${member} needs ${needs}`);
}

export function requireText(member: string, what: string, value: unknown): string {
  return typeof value === "string" && value !== "" ? value : refuseCall(member, `${what}, as text that is not empty`);
}

export function optionalText(member: string, what: string, value: unknown): string | undefined {
  return value === undefined || typeof value === "string" ? value : refuseCall(member, `${what} to be text`);
}

export function requireList(member: string, what: string, value: unknown): unknown[] {
  return Array.isArray(value) ? Array.from(value) : refuseCall(member, `a list of ${what}`);
}

export function isFunction(value: unknown): value is (...args: unknown[]) => unknown {
  return typeof value === "function";
}

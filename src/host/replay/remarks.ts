import { format } from "node:util";
import type { RemarkType } from "../../model/calls.ts";
import { type Json, toText, type ValueLimits } from "../../model/json.ts";
import { copyJson } from "../../sdk/json-copy.ts";
import { optionalText, requireText } from "./arguments.ts";
import type { Branch } from "./branch.ts";
import type { Session } from "./session.ts";

const levels: ReadonlySet<string> = new Set(["debug", "info", "warn", "error"]);

export function createRemarks(session: Session, limits: ValueLimits): Record<"phase" | "log" | "feedback", unknown> {
  const remark = (branch: Branch, type: RemarkType, text: unknown, more: { kind?: string; data?: Json } = {}): void => {
    const message = typeof text === "string" ? text : format(text);
    toText(
      [message, more.data ?? null],
      `what ctx.${type === "log" || type === "phase" ? type : "feedback"} was given`,
      limits,
    );
    session.say(branch, { type, message, ...more, ...(branch.phase !== undefined && { phase: branch.phase }) });
  };
  return {
    phase(title: unknown): void {
      const branch = session.enter("phase");
      branch.phase = requireText("phase", "a title", title);
      remark(branch, "phase", title);
    },
    log(message: unknown, level: unknown = "info"): void {
      const branch = session.enter("log");
      // Someone who is used to `console.log` puts a value where the level goes.
      if (typeof level === "string" && levels.has(level)) remark(branch, "log", message, { kind: level });
      else remark(branch, "log", `${format(message)} ${format(level)}`, { kind: "info" });
    },
    feedback(given: unknown, message: unknown, data: unknown): void {
      const branch = session.enter("feedback");
      const kind = optionalText("feedback", "its kind", given) ?? "";
      remark(branch, kind === "finding" || kind === "warning" ? kind : "feedback", message ?? "", {
        kind,
        ...(data !== undefined && { data: copyJson(data, { what: "the data of ctx.feedback", code: "invalid_call" }) }),
      });
    },
  };
}

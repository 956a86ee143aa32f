import { format } from "node:util";
import type { RemarkType } from "../../model/calls.ts";
import { type Json, toText, type ValueLimits } from "../../model/json.ts";
import { copyJson } from "../../sdk/json-copy.ts";
import { optionalText, requireText } from "./arguments.ts";
import type { Branch } from "./branch.ts";
import type { Session } from "./session.ts";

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
    log(message: unknown, level: unknown): void {
      const kind = optionalText("log", "its level, the second argument,", level) ?? "info";
      remark(session.enter("log"), "log", message, { kind });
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
